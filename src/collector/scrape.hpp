// One answer of one exporter, reduced as it arrives to a few figures for each GPU and job.
// An answer counts whole or not at all: one limit passed, or one bad line that may be of use, makes it a gap.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "telemetry/exporter/scrape_meaning.hpp"

namespace sluice {

constexpr std::size_t max_scrape_bytes = std::size_t{64} << 20;
constexpr std::size_t max_scrape_line_bytes = std::size_t{64} << 10;
constexpr std::size_t max_scrape_series = 200'000;
constexpr std::size_t max_scrape_gpus = 256;
constexpr std::size_t max_scrape_cgroups = 4096;
constexpr std::size_t max_gpu_owners = 64;
constexpr std::size_t max_label_bytes = 256;

// The GPUs of one exporter whose `ratio-or-percent` series have shown that they are in percent.
using GpusInPercent = std::set<std::string>;

class Scrape {
public:
    // `in_percent` is what the exporter's earlier answers showed, and learns from this one.
    Scrape(const MetricTable& table, std::string source, GpusInPercent& in_percent)
        : table_{table}, source_{std::move(source)}, in_percent_{in_percent} {}

    // Any piece of the answer. False once the rest is of no use.
    bool take(std::string_view piece);

    // The first cause given stands.
    void give_up(GapCause cause, std::string detail);

    // `is_known_whole`: the transport proves that nothing is missing, so the last line needs no line end.
    void end(bool is_known_whole);

    // Once both have ended: gives its GPUs without a job those that `other` names for them.
    void take_owners_from(const Scrape& other);

    // Adds its entries or its gap. Of a GPU or job that an earlier exporter gave, it adds only what that one lacks.
    void add_to(SpoolRecord& record);

private:
    struct Gpu {
        GpuEntry entry;
        GpuFigures figures;
        std::string shared_name;

        GpuEntry completed();
    };

    void take_whole_line(std::string_view line);
    bool take_sample(const Metric& metric, const Labels& labels, const Exposed& sample);
    void take_owner(const Labels& labels);
    const std::string& place_of(GpuEntry& gpu) const;
    Gpu& take_gpu(const Labels& labels);
    Maybe gpu_value(const Gpu& gpu, const Metric& metric, double number);
    void take_cgroup(const Labels& labels, Measure measure, Maybe value);
    void check_limit(std::size_t count, std::size_t limit, std::string_view what);

    const MetricTable& table_;
    std::string source_;
    GpusInPercent& in_percent_;
    std::string line_;
    std::size_t bytes_ = 0;
    std::size_t lines_ = 0;
    std::size_t series_ = 0;
    bool is_of_cgroups_ = false;
    std::map<std::string, Gpu> gpus_;
    std::map<std::string, CgroupEntry, std::less<>> cgroups_;
    std::map<std::string, CpuTimeParts, std::less<>> cpu_parts_;  // by job
    std::map<std::string, std::vector<std::string>> owners_;      // by a GPU's shared name
    std::string first_bad_line_;                                  // of those that did no harm
    std::optional<GapEntry> gap_;
};

}  // namespace sluice
