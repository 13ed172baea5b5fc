#include "telemetry/reduce/attribution.hpp"

#include <xxhash.h>

#include <algorithm>

#include "model/job.hpp"

namespace sluice {
namespace {

constexpr std::int64_t no_task = -1;
constexpr std::int64_t by_sluid = -2;
// How far a node's clock may be from the controller's, and how long after a job's end its epilog may run.
constexpr std::int64_t clock_slack_s = 60;
constexpr std::int64_t epilog_slack_s = 900;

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

const JobInterval* LabelMatch::holder_at(std::int64_t time_ms, Owners& owners) const {
    const JobInterval* holder = nullptr;
    int holders = 0;
    for (const JobInterval* job : jobs) {
        if (holds(*job, time_ms, owners)) holder = ++holders == 1 ? job : nullptr;
    }
    return holder;
}

Timeline::Timeline(std::vector<const JobInterval*> jobs) {
    std::sort(jobs.begin(), jobs.end(), [](const auto* a, const auto* b) {
        return std::tie(a->start_s, a->record_id) < std::tie(b->start_s, b->record_id);
    });
    jobs.erase(std::unique(jobs.begin(), jobs.end()), jobs.end());
    std::int64_t busy_until_s = no_time;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        const JobInterval& job = *jobs[i];
        const bool meets_next = i + 1 < jobs.size() && jobs[i + 1]->start_s < job.end_s;
        if (busy_until_s <= job.start_s && !meets_next) by_start_.push_back(&job);
        busy_until_s = std::max(busy_until_s, job.end_s);
    }
}

const JobInterval* Timeline::holder_at(std::int64_t time_ms, Owners& owners) const {
    const auto next = std::partition_point(by_start_.begin(), by_start_.end(),
                                           [&](const JobInterval* job) { return job->start_s * 1000 <= time_ms; });
    if (next != by_start_.end()) holds(**next, time_ms, owners);
    return next != by_start_.begin() && holds(*next[-1], time_ms, owners) ? next[-1] : nullptr;
}

std::uint64_t hash_of_sluid(std::string_view sluid) {
    return sluid.empty() ? 0 : XXH3_64bits(sluid.data(), sluid.size());
}

NodeJobs::NodeJobs(const std::vector<JobGroups::Group>& groups) {
    std::vector<const JobInterval*> all;
    for (const JobGroups::Group group : groups) {
        for (const JobInterval& job : *group) all.push_back(&job);
    }
    for (const JobInterval* job : all) {
        if (!job->on_gpus) continue;
        gpu_jobs_.push_back(job);
        if (job->on_one_node) most_gpus_ = std::max<std::int64_t>(most_gpus_, job->gpus);
        has_clusters_ |= job->cluster_hash != gpu_jobs_.front()->cluster_hash;
    }
    if (!has_clusters_) sole_gpu_jobs_ = Timeline{gpu_jobs_};
    const auto is_local = [&](const JobInterval* job) { return job->cluster_hash == all.front()->cluster_hash; };
    if (std::all_of(all.begin(), all.end(), is_local)) sole_jobs_ = Timeline{std::move(all)};
}

const JobInterval* NodeJobs::sole_job_at(std::int64_t time_ms) const {
    Owners owners;
    return sole_jobs_.holder_at(time_ms, owners);
}

void NodeJobs::describe(SeriesReport& report) const {
    report.node_has_jobs = !gpu_jobs_.empty();
    report.node_has_clusters = has_clusters_;
    report.node_gpus_at_least = most_gpus_;
}

Attribution::Attribution(const JobsByNode& jobs, const PrologAllocations& allocations)
    : groups_{jobs}, anywhere_{groups_.on("")} {
    for (const auto& [nodes, group] : jobs) {
        for (const JobInterval& job : group) add_names(job, &group);
    }
    // Attempts that share an id go by their starts, so that no answer depends on how the jobs were grouped.
    std::sort(names_.begin(), names_.end(), [](const Name& a, const Name& b) {
        if (a.id != b.id) return a.id < b.id;
        return std::tie(a.job->start_s, a.job->record_id) < std::tie(b.job->start_s, b.job->record_id);
    });
    for (const auto& [node, gpus] : allocations) {
        for (const auto& [gpu, list] : gpus) {
            auto& attempts = granted_[{node, gpu}];
            for (const PrologAllocation& grant : list) {
                const JobInterval* attempt = attempt_of(node, grant);
                if (attempt) attempts.emplace_back(attempt, grant.has_uuids);
                Maybe& end_s = grant_ends_[{node, gpu}][{grant.time_s, grant.job}];
                if (!attempt) end_s = grant.ended_s.value_or(std::numeric_limits<std::int64_t>::max());
            }
        }
    }
}

void Attribution::add_names(const JobInterval& job, JobGroups::Group group) {
    if (job.raw_id >= 0) names_.push_back({{job.raw_id, no_task}, &job, group});
    if (job.array_id >= 0) names_.push_back({{job.array_id, job.array_task}, &job, group});
    if (job.sluid_hash != 0) names_.push_back({{static_cast<std::int64_t>(job.sluid_hash), by_sluid}, &job, group});
}

// A requeued job keeps its id and can get other GPUs, so a grant is for the one attempt that its time points to.
const JobInterval* Attribution::attempt_of(std::string_view node, const PrologAllocation& grant) const {
    const std::int64_t early_s = grant.is_epilog ? 0 : clock_slack_s;
    const std::int64_t late_s = grant.is_epilog ? epilog_slack_s : clock_slack_s;
    const JobInterval* found = nullptr;
    for (const JobInterval* attempt : match_label(node, std::to_string(grant.job)).jobs) {
        if (grant.time_s < attempt->start_s - early_s || grant.time_s > attempt->end_s + late_s) continue;
        if (found && found->cluster_hash != attempt->cluster_hash) return nullptr;
        if (!found || attempt->start_s > found->start_s) found = attempt;
    }
    return found;
}

Maybe Attribution::unknown_job_until(const std::string& node, std::string_view gpu, std::int64_t time_s) const {
    const auto ends = grant_ends_.find({node, gpu_key(gpu)});
    if (ends == grant_ends_.end()) return std::nullopt;
    const auto next = ends->second.lower_bound({time_s + 1, 0});
    return next == ends->second.begin() ? Maybe{} : std::min(std::prev(next)->second, Maybe{time_s});
}

const Timeline& Attribution::granted(const std::string& node, std::string_view gpu, std::string_view uuid) const {
    const auto [known, is_new] = timelines_.try_emplace({node, std::string{gpu}, std::string{uuid}});
    if (!is_new) return known->second;
    std::vector<const JobInterval*> attempts;
    const auto add = [&](std::string_view name, bool takes_all) {
        const auto found = granted_.find({node, gpu_key(name)});
        if (found == granted_.end()) return;
        for (const auto& [attempt, has_uuids] : found->second) {
            if (takes_all || !has_uuids) attempts.push_back(attempt);
        }
    };
    add(gpu, uuid.empty());
    if (!uuid.empty()) add(uuid, true);
    return known->second = Timeline{std::move(attempts)};
}

const NodeJobs& Attribution::on(std::string_view node) const {
    if (const auto known = by_node_.find(node); known != by_node_.end()) return *known->second;
    const auto groups = node.empty() ? std::vector<JobGroups::Group>{} : groups_.on(node);
    const NodeJobs& jobs = by_groups_.try_emplace(groups, groups).first->second;
    by_node_.emplace(node, &jobs);
    return jobs;
}

void Attribution::forget_nodes() {
    by_node_.clear();
    by_groups_.clear();
}

LabelMatch Attribution::match_label(std::string_view node, std::string_view label) const {
    LabelMatch match;
    if (label.empty()) return match;
    match.label_hash = std::hash<std::string_view>{}(label) | 1;
    match.is_number = parse_digits(label).has_value();
    const auto id = parse_job_id(label);
    if (id && id->kind != JobId::Kind::plain && id->kind != JobId::Kind::array_task) return match;
    const auto wanted = id ? std::pair{id->number, id->kind == JobId::Kind::plain ? no_task : id->index}
                           : std::pair{static_cast<std::int64_t>(hash_of_sluid(label)), by_sluid};
    auto name = std::partition_point(names_.begin(), names_.end(), [&](const Name& each) { return each.id < wanted; });
    for (; name != names_.end() && name->id == wanted; ++name) {
        if (groups_.is_on(name->group, node) || groups_.is_on(name->group, "")) match.jobs.push_back(name->job);
    }
    return match;
}

}  // namespace sluice
