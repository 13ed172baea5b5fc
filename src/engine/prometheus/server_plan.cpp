#include "engine/prometheus/server_plan.hpp"

#include <algorithm>
#include <map>

#include "engine/input/interest.hpp"
#include "engine/input/job_reader.hpp"
#include "engine/prometheus/server_index.hpp"
#include "model/host_list.hpp"
#include "model/readings.hpp"
#include "telemetry/reduce/packed_sums.hpp"

namespace sluice {
namespace {

// So that a job between two scrapes still shows that its node is watched.
constexpr std::int64_t margin_s = 60;
// A shorter pause between two jobs costs less than another request.
constexpr std::int64_t shortest_pause_s = 1800;
// Only for sharing out the work.
constexpr std::uint64_t bytes_per_node_second = 20;

// Spans of time, joined where they nearly touch.
class Times {
public:
    void add(Window time) {
        auto next = ends_.upper_bound(time.end + shortest_pause_s);
        while (next != ends_.begin() && std::prev(next)->second + shortest_pause_s >= time.start) {
            --next;
            time = {std::min(time.start, next->first), std::max(time.end, next->second)};
            next = ends_.erase(next);
        }
        ends_.emplace(time.start, time.end);
    }

    std::vector<Window> since(std::int64_t start_s) const {
        std::vector<Window> times;
        for (const auto& [start, end] : ends_) {
            if (end > start_s) times.push_back({std::max(start, start_s), end});
        }
        return times;
    }

private:
    std::map<std::int64_t, std::int64_t> ends_;  // by start
};

struct NodeNeeds {
    Times of_gpu_jobs;
    Times of_all_jobs;
};

// True of every job that passes the filter, and of some more.
bool may_pass(const Filter& sorted, const Job& job) {
    const auto admits = [](const std::vector<std::string>& names, std::string_view name) {
        return names.empty() ||
               std::ranges::any_of(names, [&](const std::string& each) { return equal_ignoring_case(each, name); });
    };
    if (!sorted.jobs.empty() && !has_id_among(job, sorted.jobs)) return false;
    if (!admits(sorted.users, job.user) || !admits(sorted.accounts, job.account) || !admits(sorted.qos, job.qos))
        return false;
    bool is_on_node = sorted.nodes.empty();
    if (!is_on_node)
        for_each_host(job.node_list, [&](std::string_view host) { is_on_node |= admits(sorted.nodes, host); });
    return is_on_node;
}

// Coverage overlooks the last minutes of a job that ended soon after an ingest, as it does any short gap.
bool lacks_last_samples(const GpuSums& gpu, const Job& job) {
    const auto reach_ms = [&](const SampleSums& sums) {
        std::int64_t until_ms = no_time;
        for (const GpuSignal signal : {GpuSignal::utilization, GpuSignal::engine}) {
            const SignalSums& kept = sums[signal];
            if (kept.spans.empty()) continue;
            const std::int64_t last_ms = kept.spans.back().last_ms;
            const std::int64_t period_ms =
                (last_ms - kept.spans.front().first_ms) / std::max<std::int64_t>(1, kept.samples - 1);
            until_ms = std::max(until_ms, last_ms + period_ms + period_ms / 10);
        }
        return until_ms;
    };
    const std::int64_t until_ms = std::max(reach_ms(gpu.by_label), reach_ms(gpu.by_node));
    return until_ms != no_time && until_ms < job.run_end() * 1000;
}

bool is_stored_whole(const Job& job) {
    const TelemetryReadings* stored = job.stored ? job.stored->telemetry() : nullptr;
    if (!stored || job.state.phase != Phase::ended) return false;
    if (job.gpus <= 0) return stored->cpu && !stored->cpu->is_partial;
    return stored->coverage_ppm >= full_ppm &&
           std::ranges::none_of(unpack_job(stored->sums).gpus,
                                [&](const GpuSums& gpu) { return lacks_last_samples(gpu, job); });
}

class ServerNeeds {
public:
    ServerNeeds(const Request& request, const WorkPlan& work, bool rereads)
        : spec_{request.spec}, interest_{spec_, false}, filter_{spec_.selection.filter}, rereads_{rereads} {
        std::ranges::sort(filter_.jobs);
        if (spec_.task != Task::ingest || rereads) return;
        // A job that cannot be measured is not asked for night after night for ever.
        Maybe newest_s;
        for (const AccountingFile& file : work.files)
            keep_max(newest_s, file.segment ? file.segment->reach.most : Maybe{});
        since_s_ = std::min(newest_s.value_or(0), spec_.context.now) - request.telemetry.server->ingest_days * day_s;
        if (spec_.selection.window) since_s_ = std::min(since_s_, spec_.selection.window->start);
    }

    void add(const Job& job) {
        if (!job.ran() || !job.start || job.doubt() != Unmeasured::none || !is_wanted(job)) return;
        const bool has_summary = is_summary_text(job.admin_comment) || (job.stored && job.stored->summary());
        if ((!job.is_on_gpus() && has_summary) || (!rereads_ && is_stored_whole(job))) return;
        const Window time{*job.start - margin_s, job.run_end() + margin_s};
        widen(time);
        for_each_host(job.node_list, [&](std::string_view host) {
            NodeNeeds& node = nodes[node_key(host)];
            node.of_all_jobs.add(time);
            if (job.is_on_gpus()) node.of_gpu_jobs.add(time);
        });
    }

    void widen(Window time) {
        span = span ? Window{std::min(span->start, time.start), std::max(span->end, time.end)} : time;
    }

    std::map<std::string, NodeNeeds> nodes;
    std::optional<Window> span;

private:
    bool is_wanted(const Job& job) const {
        if (spec_.task == Task::ingest) return spec_.selection.in_clusters(job) && job.run_end() >= since_s_;
        return (spec_.dumps_jobs ? spec_.selection.selects(job) : interest_.looks_at(job)) && may_pass(filter_, job);
    }

    const RunSpec& spec_;
    Interest interest_;
    Filter filter_;
    bool rereads_;
    std::int64_t since_s_ = 0;
};

// The time for which the run looks at every GPU, whether or not it has a job.
std::optional<Window> watched_time(const RunSpec& spec) {
    const std::int64_t now = spec.context.now;
    if (spec.task == Task::telemetry) return Window{now - hour_s, now + 1};
    if (!spec.telemetry_settings.states_until_s) return std::nullopt;
    const Window window = spec.selection.window.value_or(Window{now - spec.context.days * day_s, now});
    return Window{window.start, std::min(window.end, now) + 1};
}

// Nothing if there is nothing to ask for.
std::optional<TelemetryFile> part_for(const std::string& node, const NodeNeeds& needs, const ServerIndex& index,
                                      const PrometheusSettings& server) {
    TelemetryFile log;
    log.input.name = server.url;
    log.format = TelemetryFormat::prometheus;
    log.node = node;
    log.is_node_given = true;
    log.problem = index.problem();
    log.first_nodes = {node};
    log.needs_all_jobs = index.has_cgroups();
    const Times& times = log.needs_all_jobs ? needs.of_all_jobs : needs.of_gpu_jobs;
    log.part = {server, index.selectors_of(node), times.since(index.start_s()),
                !needs.of_gpu_jobs.since(index.start_s()).empty()};
    for (const Window& time : log.part->times)
        log.size += static_cast<std::uint64_t>(time.end - time.start) * bytes_per_node_second;
    if (log.part->times.empty() || (log.part->selectors.empty() && !log.part->has_gpu_jobs)) return std::nullopt;
    return log;
}

}  // namespace

void plan_server_parts(const Request& request, const WorkPlan& work, std::vector<int> hosts, bool rereads,
                       const Tick& tick, TelemetryPlan& plan) {
    if (!request.telemetry.server) return;
    const PrometheusSettings& server = *request.telemetry.server;
    ServerNeeds needs{request, work, rereads};
    JobReader{work, std::nullopt, request.spec.dump_zone(), tick}.read(
        [&](const Job& job, RecordId /*record_id*/) { needs.add(job); });
    const std::optional<Window> watched = watched_time(request.spec);
    if (watched) needs.widen(*watched);
    if (!needs.span) return;

    ServerIndex index{server, request.spec.telemetry_settings.metrics, tick};
    index.load(*needs.span, watched.has_value());
    for (const std::string& node : watched ? index.nodes() : std::set<std::string>{}) {
        needs.nodes[node].of_all_jobs.add(*watched);
        needs.nodes[node].of_gpu_jobs.add(*watched);
    }
    std::vector<TelemetryFile> logs;
    for (const auto& [node, its_needs] : needs.nodes) {
        if (auto log = part_for(node, its_needs, index, server)) logs.push_back(std::move(*log));
    }
    // An address that is not a node's name is no loss.
    for (TelemetryFile& log : logs) log.part->has_gpu_jobs &= !watched || log.part->selectors.empty();
    hosts.resize(std::min(hosts.size(), static_cast<std::size_t>(server.concurrency)));
    const bool is_blind = watched && index.nodes().empty() && index.problem().empty();
    plan.add_server(hosts, std::move(logs),
                    is_blind ? server.url + " has no node with a known metric in that time" : index.problem());
}

}  // namespace sluice
