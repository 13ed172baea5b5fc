// Reduces what a file says of a node apart from its GPUs: its jobs' cgroups and profiles, and its network traffic.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <vector>
#include "telemetry/records.hpp"
#include "telemetry/reduce/attribution.hpp"
#include "telemetry/reduce/counted_samples.hpp"
#include "telemetry/reduce/sample_order.hpp"

namespace sluice {

enum class CgroupMeasure : std::uint8_t { cpu_ms, rss_bytes, rss_and_cache_bytes, cache_bytes, shmem_bytes, error };

class NodeReducer {
    // The lines of one scrape come in any order, and one may say that the others are void.
    struct Poll {
        std::int64_t time_ms = no_time;
        std::array<Maybe, static_cast<std::size_t>(CgroupMeasure::error) + 1> values = {};

        Maybe& operator[](CgroupMeasure measure) { return values[static_cast<std::size_t>(measure)]; }
    };

    struct JobUse {
        const JobInterval* job = nullptr;
        NodeSums sums;
        Maybe shmem_bytes;
        Poll poll = {};
        BinGrid grid = {};
    };

    struct Port {
        SampleOrder order;
        std::int64_t covered_until_ms = no_time;
        std::map<std::uint64_t, std::vector<JobUse>> uses;  // by record id; a new one follows what a store has counted
    };

public:
    // A job's cgroup on one node, as the readers hold it: looked up once, then passed with each sample.
    class Cgroup {
        friend class NodeReducer;
        LabelMatch match_;
        const std::set<std::int64_t>* node_errors_ = nullptr;
        std::map<std::uint64_t, JobUse> uses_;  // by record id, since a requeued job keeps its id
    };

    NodeReducer(const Attribution& attribution, const CoveredUntil& covered_until, const TelemetrySettings& settings,
                CountedSamples& counted)
        : attribution_{attribution},
          covered_until_{covered_until},
          counted_{counted},
          max_gap_ms_{settings.max_gap_s * 1000},
          makes_profiles_{settings.makes_profiles} {}

    Cgroup& cgroup(std::string_view node, std::string_view job_label);
    // CPU time counts from the cgroup's start.
    void add(Cgroup& cgroup, CgroupMeasure measure, std::int64_t time_ms, std::int64_t value);
    // An error that is about all of the node's cgroups.
    void note_error(std::string_view node, std::int64_t time_ms) { errors_[std::string{node}].insert(time_ms); }
    // It is a job's only if it lies between the start and the end of one that had the node to itself.
    void add_traffic(std::string_view node, std::string_view port, std::int64_t from_ms, std::int64_t until_ms,
                     std::int64_t sent_bytes, std::int64_t received_bytes, bool is_by_card);
    // One step on one node, with all but its kind filled in.
    void add_profile(std::string_view job_label, NodeSums step, std::int64_t samples);

    void finish(FileReport& report, std::map<int, Sums>& sums_by_host_rank);

private:
    void note_time(std::int64_t time_ms);
    JobUse use_of(const JobInterval& job) const;
    Port& port_at(std::string_view node, std::string_view name);
    bool is_counted(const JobInterval& job, std::string_view node, std::string_view port, std::int64_t from_ms);
    void end_poll(const Cgroup& cgroup, JobUse& use) const;

    using Place = std::pair<std::string, std::string>;  // the node, and a job's label or a port

    const Attribution& attribution_;
    const CoveredUntil& covered_until_;
    CountedSamples& counted_;
    std::int64_t max_gap_ms_;
    bool makes_profiles_;
    std::set<std::string> nodes_;
    std::map<Place, Cgroup> cgroups_;
    std::map<std::string, std::set<std::int64_t>> errors_;  // their times, by node
    std::int64_t samples_ = 0;
    Maybe first_ms_;
    Maybe last_ms_;
    Cgroup unwanted_;
    std::map<Place, Port> ports_;
    std::vector<JobUse> steps_;
};

}  // namespace sluice
