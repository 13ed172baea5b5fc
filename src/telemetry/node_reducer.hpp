// Reduces what a file says of a node apart from its GPUs: its jobs' cgroups and profiles, and its network traffic.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "telemetry/attribution.hpp"
#include "telemetry/records.hpp"

namespace sluice {

enum class CgroupMeasure : std::uint8_t { cpu_ms, rss_bytes, shmem_bytes };

class NodeReducer {
    struct Run {
        const JobInterval* job = nullptr;
        NodeSums sums;
        Maybe shmem_bytes;
    };

public:
    // A job's cgroup on one node, as the readers hold it: looked up once, then passed with each sample.
    class Cgroup {
        friend class NodeReducer;
        Claim claim_;
        std::map<std::uint64_t, Run> runs_;  // by ticket, since a requeued job keeps its id
    };

    NodeReducer(const Attribution& attribution, std::int64_t max_gap_ms)
        : attribution_{attribution}, max_gap_ms_{max_gap_ms} {}

    Cgroup& cgroup(std::string_view node, std::string_view job_label);
    // CPU time counts from the cgroup's start.
    void add(Cgroup& cgroup, CgroupMeasure measure, std::int64_t time_ms, std::int64_t value);
    // It is a job's only if it lies within the run of one that had the node to itself.
    void add_traffic(std::string_view node, std::string_view port, std::int64_t from_ms, std::int64_t until_ms,
                     std::int64_t sent_bytes, std::int64_t received_bytes, bool is_by_card);
    // One step on one node, with all but its ticket filled in.
    void add_profile(std::string_view job_label, NodeSums step, std::int64_t samples);

    void finish(FileReport& report, std::map<int, Sums>& sums_by_host_rank);

private:
    void note_time(std::int64_t time_ms);

    using Place = std::pair<std::string, std::string>;  // the node, and a job's label or a port

    const Attribution& attribution_;
    std::int64_t max_gap_ms_;
    std::set<std::string> nodes_;
    std::map<Place, Cgroup> cgroups_;
    std::int64_t samples_ = 0;
    Maybe first_ms_;
    Maybe last_ms_;
    Cgroup unwanted_;
    std::map<Place, std::map<std::uint64_t, Run>> ports_;
    std::vector<Run> steps_;
};

}  // namespace sluice
