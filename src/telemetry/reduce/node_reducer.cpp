#include "telemetry/reduce/node_reducer.hpp"

#include <algorithm>

namespace sluice {
namespace {

void add_counter(NodeSums& sums, std::int64_t time_ms, std::int64_t cpu_ms) {
    if (!sums.cpu_ms) {
        sums.cpu_from_ms = time_ms;
        sums.first_cpu_ms = cpu_ms;
    }
    sums.has_restarted |= time_ms > sums.cpu_until_ms && cpu_ms + counter_jitter_ms < sums.cpu_ms;
    keep_max(sums.cpu_ms, cpu_ms);
    sums.cpu_until_ms = std::max(sums.cpu_until_ms, time_ms);
}

// No GPU has such a name.
SeriesKey key_of_port(const std::pair<std::string, std::string>& place) {
    return {place.first, "port " + place.second, TelemetryFormat::spool};
}

}  // namespace

// Only a job with GPUs has a profile.
NodeReducer::JobUse NodeReducer::use_of(const JobInterval& job) const {
    JobUse use;
    use.job = &job;
    if (makes_profiles_ && job.gpus > 0) use.grid = {job.start_s, job.end_s, job.is_running};
    return use;
}

void NodeReducer::note_time(std::int64_t time_ms) {
    if (time_ms == no_time) return;
    keep_min(first_ms_, time_ms);
    keep_max(last_ms_, time_ms);
}

NodeReducer::Cgroup& NodeReducer::cgroup(std::string_view node, std::string_view job_label) {
    Place place{node, job_label};
    if (const auto known = cgroups_.find(place); known != cgroups_.end()) return known->second;
    nodes_.insert(place.first);
    LabelMatch match = attribution_.match_label(node, job_label);
    if (match.jobs.empty()) return unwanted_;
    Cgroup& cgroup = cgroups_[std::move(place)];
    cgroup.match_ = std::move(match);
    cgroup.node_errors_ = &errors_[std::string{node}];
    return cgroup;
}

void NodeReducer::add(Cgroup& cgroup, CgroupMeasure measure, std::int64_t time_ms, std::int64_t value) {
    note_time(time_ms);
    samples_ += measure == CgroupMeasure::cpu_ms ? 1 : 0;
    Owners owners;
    const JobInterval* job = cgroup.match_.holder_at(time_ms, owners);
    if (!job || !job->is_wanted || value < 0) return;
    JobUse& use = cgroup.uses_[job->record_id];
    if (!use.job) use = use_of(*job);
    if (time_ms != use.poll.time_ms) end_poll(cgroup, use);
    use.poll.time_ms = time_ms;
    keep_max(use.poll[measure], value);
}

void NodeReducer::end_poll(const Cgroup& cgroup, JobUse& use) const {
    using enum CgroupMeasure;
    Poll poll = std::exchange(use.poll, {});
    const std::int64_t time_ms = poll.time_ms;
    NodeSums& sums = use.sums;
    // No process runs in no memory, so those zeros too are a failure to read.
    const bool is_blank = poll[cpu_ms] == 0 && std::max(poll[rss_bytes], poll[rss_and_cache_bytes]) == 0;
    if (poll[error] > 0 || is_blank || cgroup.node_errors_->contains(time_ms)) {
        sums.has_errors = true;
        return;
    }
    if (poll[cpu_ms]) {
        add_counter(sums, time_ms, *poll[cpu_ms]);
        use.grid.add(sums.bins, time_ms, {time_ms - use.grid.start_ms() + 1, *poll[cpu_ms] / cpu_bin_ms},
                     BinRule::latest);
    }
    keep_max(use.shmem_bytes, poll[shmem_bytes]);
    Maybe bytes = poll[rss_bytes];
    if (const Maybe both = poll[rss_and_cache_bytes]; both && !bytes) {
        bytes = poll[cache_bytes] && poll[cache_bytes] <= both ? *both - *poll[cache_bytes] : *both;
        sums.includes_cache |= !poll[cache_bytes];
    }
    if (!bytes) return;
    keep_max(sums.peak_bytes, bytes);
    if (time_ms <= sums.last_ms) return;
    if (sums.first_ms == no_time) sums.first_ms = time_ms;
    if (time_ms - sums.last_ms <= max_gap_ms_) sums.covered_ms += time_ms - sums.last_ms;
    sums.last_ms = time_ms;
}

NodeReducer::Port& NodeReducer::port_at(std::string_view node, std::string_view name) {
    const auto [entry, is_new] = ports_.try_emplace(Place{node, name});
    if (is_new) {
        nodes_.emplace(node);
        const auto covered = covered_until_.find(key_of_port(entry->first));
        if (covered != covered_until_.end()) entry->second.covered_until_ms = covered->second.front();
    }
    return entry->second;
}

bool NodeReducer::is_counted(const JobInterval& job, std::string_view node, std::string_view port,
                             std::int64_t from_ms) {
    const JobSums* counted = counted_.of(job);
    return counted && std::ranges::any_of(counted->nodes, [&](const NodeSums& sums) {
               return sums.first_ms <= from_ms && from_ms < sums.last_ms && sums.node == node && sums.part == port;
           });
}

void NodeReducer::add_traffic(std::string_view node, std::string_view port, std::int64_t from_ms, std::int64_t until_ms,
                              std::int64_t sent_bytes, std::int64_t received_bytes, bool is_by_card) {
    note_time(from_ms);
    ++samples_;
    Port& own = port_at(node, port);
    if (from_ms > own.order.last_ms()) own.order.add(from_ms, max_gap_ms_);
    const JobInterval* job = attribution_.on(node).sole_job_at(from_ms);
    if (!job || !job->is_wanted || from_ms <= own.covered_until_ms || until_ms <= from_ms ||
        until_ms > job->end_s * 1000)
        return;
    std::vector<JobUse>& uses = own.uses[job->record_id];
    const bool is_known = is_counted(*job, node, port, from_ms);
    if (uses.empty() || (is_known && uses.back().sums.covered_ms > 0)) uses.push_back(use_of(*job));
    if (is_known) return;
    NodeSums& sums = uses.back().sums;
    if (from_ms < sums.last_ms) return;
    if (sums.first_ms == no_time) sums.first_ms = from_ms;
    sums.last_ms = until_ms;
    sums.is_by_card = is_by_card;
    sums.covered_ms += until_ms - from_ms;
    sums.sent_bytes = saturated(Wide{sums.sent_bytes} + sent_bytes);
    sums.received_bytes = saturated(Wide{sums.received_bytes} + received_bytes);
    const Wide units = (Wide{sent_bytes} + received_bytes + traffic_bin_bytes - 1) / traffic_bin_bytes;
    uses.back().grid.add(sums.bins, from_ms, {until_ms - from_ms, saturated(units)}, BinRule::sum);
}

void NodeReducer::add_profile(std::string_view job_label, NodeSums step, std::int64_t samples) {
    note_time(step.first_ms);
    samples_ += samples;
    nodes_.insert(step.node);
    const LabelMatch match = attribution_.match_label(step.node, job_label);
    Owners owners;
    const JobInterval* job = match.holder_at(step.first_ms, owners);
    // A step's only sample can be taken as the job ends, and a step without any has no time at all.
    if (!job) job = match.holder_at(step.first_ms - 1, owners);
    if (step.first_ms == no_time && match.jobs.size() == 1) job = match.jobs.front();
    if (job && job->is_wanted) steps_.push_back({job, std::move(step), {}});
}

void NodeReducer::finish(FileReport& report, std::map<int, Sums>& sums_by_host_rank) {
    const auto send = [&](JobUse& use, NodeSums::Kind kind, const std::string& node) {
        use.sums.kind = kind;
        use.sums.node = node;
        sums_by_host_rank[use.job->host_rank].nodes.push_back({use.job->record_id, pack_node(use.sums)});
    };
    for (auto& [place, cgroup] : cgroups_) {
        for (auto& [record_id, use] : cgroup.uses_) {
            end_poll(cgroup, use);
            // The two peaks need not coincide, so the sum errs upwards.
            if (use.sums.peak_bytes)
                use.sums.peak_bytes = saturated(Wide{*use.sums.peak_bytes} + use.shmem_bytes.value_or(0));
            send(use, NodeSums::Kind::cgroup, place.first);
        }
    }
    for (auto& [place, port] : ports_) {
        SeriesReport& times = report.ports.emplace_back();
        times.key = key_of_port(place);
        times.first_ms.front() = port.order.first_ms();
        times.last_ms.front() = port.order.last_ms();
        times.sure_first_ms.front() = port.order.sure_first_ms();
        times.sure_last_ms.front() = std::max(port.order.sure_first_ms(), port.order.sure_last_ms());
        for (auto& [record_id, uses] : port.uses) {
            for (JobUse& use : uses) {
                use.sums.part = place.second;
                if (use.sums.covered_ms > 0) send(use, NodeSums::Kind::port, place.first);
            }
        }
    }
    for (JobUse& step : steps_) send(step, NodeSums::Kind::profile, step.sums.node);
    report.node_first_ms = first_ms_;
    report.node_last_ms = last_ms_;
    report.node_samples = samples_;
    report.nodes_of_all_jobs = std::move(nodes_);
}

}  // namespace sluice
