#include "telemetry/attribution.hpp"

#include <algorithm>

#include "model/job.hpp"

namespace sluice {
namespace {

constexpr std::int64_t no_task = -1;

// True if the job's run holds the time. Either way, `owners` is narrowed to where that stays so.
bool holds(const JobInterval& job, std::int64_t time_ms, Owners& owners) {
    for (const std::int64_t edge_ms : {job.start_s * 1000, job.end_s * 1000}) {
        if (edge_ms <= time_ms) {
            owners.from_ms = std::max(owners.from_ms, edge_ms);
        } else {
            owners.until_ms = std::min(owners.until_ms, edge_ms);
        }
    }
    return job.start_s * 1000 <= time_ms && time_ms < job.end_s * 1000;
}

}  // namespace

NodeJobs::NodeJobs(const std::vector<JobInterval>& jobs) : has_jobs_{!jobs.empty()} {
    std::vector<const JobInterval*> by_start;
    for (const JobInterval& job : jobs) {
        by_start.push_back(&job);
        if (job.raw_id >= 0) by_id_.emplace(std::pair{job.raw_id, no_task}, &job);
        if (job.array_id >= 0) by_id_.emplace(std::pair{job.array_id, job.array_task}, &job);
        if (job.on_one_node) most_gpus_ = std::max<std::int64_t>(most_gpus_, job.gpus);
        has_clusters_ |= job.cluster_hash != jobs.front().cluster_hash;
    }
    if (has_clusters_) return;
    std::sort(by_start.begin(), by_start.end(), [](const auto* a, const auto* b) { return a->start_s < b->start_s; });
    std::int64_t busy_until_s = no_time;
    for (std::size_t i = 0; i < by_start.size(); ++i) {
        const JobInterval& job = *by_start[i];
        const bool meets_next = i + 1 < by_start.size() && by_start[i + 1]->start_s < job.end_s;
        if (busy_until_s <= job.start_s && !meets_next) alone_.push_back(&job);
        busy_until_s = std::max(busy_until_s, job.end_s);
    }
}

void NodeJobs::add_claimed(std::string_view label, Claim& claim) const {
    const auto id = parse_job_id(label);
    if (!id || (id->kind != JobId::Kind::plain && id->kind != JobId::Kind::array_task)) return;
    const auto [begin, end] = by_id_.equal_range({id->number, id->kind == JobId::Kind::plain ? no_task : id->index});
    for (auto entry = begin; entry != end; ++entry) claim.jobs.push_back(entry->second);
}

Owners NodeJobs::owners_at(std::int64_t time_ms, const Claim& claim) const {
    Owners owners;
    const auto next = std::partition_point(alone_.begin(), alone_.end(),
                                           [&](const JobInterval* job) { return job->start_s * 1000 <= time_ms; });
    if (next != alone_.end()) holds(**next, time_ms, owners);
    if (next != alone_.begin() && holds(*next[-1], time_ms, owners)) owners.by_node = next[-1];

    int claimants = 0;
    for (const JobInterval* job : claim.jobs) {
        if (holds(*job, time_ms, owners)) owners.by_label = ++claimants == 1 ? job : nullptr;
    }
    return owners;
}

void NodeJobs::describe(SeriesReport& report) const {
    report.node_has_jobs = has_jobs_;
    report.node_has_clusters = has_clusters_;
    report.node_gpus_at_least = most_gpus_;
}

Attribution::Attribution(const JobsByNode& jobs) {
    for (const auto& [node, intervals] : jobs) nodes_.try_emplace(node, intervals);
}

const NodeJobs& Attribution::on(std::string_view node) const {
    const auto found = nodes_.find(node);
    return found == nodes_.end() || node.empty() ? none_ : found->second;
}

Claim Attribution::claim(std::string_view node, std::string_view label) const {
    Claim claim;
    if (label.empty()) return claim;
    claim.label_hash = std::hash<std::string_view>{}(label) | 1;
    on(node).add_claimed(label, claim);
    if (const auto anywhere = nodes_.find(""); anywhere != nodes_.end()) anywhere->second.add_claimed(label, claim);
    return claim;
}

}  // namespace sluice
