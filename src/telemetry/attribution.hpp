// Whose a sample is. It belongs to a job if it lies in [Start, End) and carries the job's id, or if the job held all of
// the node's GPUs. A reader of one file can only see that no other GPU job was on the node; the job's host rank, which
// learns how many GPUs each of its nodes has, settles the rest.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "telemetry/records.hpp"

namespace sluice {

// A sample's job label, looked up once for all the samples that carry it.
struct Claim {
    std::uint64_t label_hash = 0;  // 0 without a label
    std::vector<const JobInterval*> jobs;
};

// An answer, and the time for which it holds.
struct Owners {
    const JobInterval* by_label = nullptr;
    const JobInterval* by_node = nullptr;
    std::int64_t from_ms = no_time;
    std::int64_t until_ms = std::numeric_limits<std::int64_t>::max();
};

class NodeJobs {
public:
    NodeJobs() = default;
    // `jobs` must outlive this.
    explicit NodeJobs(const std::vector<JobInterval>& jobs);

    void add_claimed(std::string_view label, Claim& claim) const;
    Owners owners_at(std::int64_t time_ms, const Claim& claim) const;
    void describe(SeriesReport& report) const;

private:
    std::vector<const JobInterval*> alone_;  // those that overlap no other, by start
    std::multimap<std::pair<std::int64_t, std::int64_t>, const JobInterval*> by_id_;
    std::int64_t most_gpus_ = 0;
    bool has_jobs_ = false;
    bool has_clusters_ = false;
};

class Attribution {
public:
    // `jobs` must outlive this.
    explicit Attribution(const JobsByNode& jobs);

    const NodeJobs& on(std::string_view node) const;
    Claim claim(std::string_view node, std::string_view label) const;

private:
    std::map<std::string_view, NodeJobs> nodes_;
    NodeJobs none_;
};

}  // namespace sluice
