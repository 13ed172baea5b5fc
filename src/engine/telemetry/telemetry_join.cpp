#include "engine/telemetry/telemetry_join.hpp"

#include <xxhash.h>

#include <algorithm>

#include "engine/telemetry/host_reader.hpp"
#include "model/host_list.hpp"
#include "ranks/checkup.hpp"
#include "telemetry/reduce/job_groups.hpp"
#include "telemetry/reduce/packed_sums.hpp"

namespace sluice {

std::optional<JobInterval> TelemetryJoin::interval_of(const Job& job, RecordId record_id) const {
    const Selection& selection = spec_.selection;
    // Jobs of other partitions are sent too, since they show that a node was shared.
    if (!job.ran() || !job.start || !selection.in_window(job) || !selection.in_clusters(job)) return std::nullopt;
    if (job.doubt() != Unmeasured::none) return std::nullopt;
    const bool is_task = job.id.kind == JobId::Kind::array_task;
    JobInterval interval;
    interval.record_id = record_id;
    interval.start_s = *job.start;
    interval.end_s = job.run_end();
    interval.raw_id = job.slurm_number().value_or(-1);
    interval.array_id = is_task ? job.id.number : -1;
    interval.sluid_hash = hash_of_sluid(job.sluid);
    interval.array_task = static_cast<std::int32_t>(job.id.index);
    interval.gpus = static_cast<std::int32_t>(job.gpus.value_or(0));
    interval.host_rank = team_.rank();
    interval.cluster_hash = XXH32(job.cluster.data(), job.cluster.size(), 0);
    interval.is_running = job.state.phase == Phase::running;
    if (spec_.telemetry_settings.states_until_s) interval.id_and_user = fmt::format("{} {}", job.id_text, job.user);
    interval.on_gpus = job.is_on_gpus();
    interval.on_one_node = count_hosts(job.node_list) == 1;
    interval.is_wanted = selection.in_partitions(job);
    return interval;
}

JobInterval TelemetryJoin::with_counted(JobInterval interval, const Job& job) const {
    const TelemetryReadings* stored = job.stored && !counts_all_samples_ ? job.stored->telemetry() : nullptr;
    if (stored) interval.counted = counted_part_of(stored->sums);
    return interval;
}

void TelemetryJoin::add(const Job& job, RecordId record_id) {
    if (!job.is_on_gpus()) return;
    if (const auto interval = interval_of(job, record_id))
        jobs_.push_back({with_counted(*interval, job), std::string{job.node_list}});
}

void TelemetryJoin::send_intervals(const Round& round) {
    std::set<std::string, std::less<>> logged;
    for (const auto& [worker, nodes] : round.nodes_by_worker) logged.insert(nodes.begin(), nodes.end());
    JobsByNode needed;
    for (const PlacedJob& job : jobs_) offer_job(job.interval, job.node_list, logged, needed);
    // With a span, no job was kept.
    const std::optional<Window>& span = round.span;
    if (span ? span->start < span->end : round.needs_all_jobs) {
        reader_.read([&](const Job& job, RecordId record_id) {
            if (job.is_on_gpus() ? !span : !round.needs_all_jobs) return;
            const auto interval = interval_of(job, record_id);
            if (interval && (!span || (interval->start_s < span->end && interval->end_s >= span->start)))
                offer_job(with_counted(*interval, job), job.node_list, logged, needed);
        });
    }
    const JobGroups groups{needed};
    for (const auto& [worker, nodes] : round.nodes_by_worker) {
        team_.send(worker, Topic::intervals, groups.narrowed_to(nodes));
        team_.tick()(0);
    }
}

std::vector<int> TelemetryJoin::announce_round(TelemetryPlan& plan) {
    TelemetryPlan::Tasks tasks = plan.next_tasks(spec_.task != Task::telemetry);
    Round for_hosts;
    for_hosts.is_last = tasks.empty();
    for_hosts.span = plan.time_span();
    std::vector<int> workers;
    for (const auto& [worker, list] : tasks) {
        workers.push_back(worker);
        std::set<std::string>& nodes = for_hosts.nodes_by_worker[worker];
        for (const TelemetryTask& task : list) {
            nodes.insert(plan.nodes_of(task).begin(), plan.nodes_of(task).end());
            for_hosts.needs_all_jobs |= plan.needs_all_jobs(task);
        }
    }
    if (for_hosts.is_last) {
        for (const int worker : plan.workers()) for_hosts.nodes_by_worker.try_emplace(worker);
        for_hosts.nodes = plan.judge_nodes(spec_.telemetry_settings, system_time_us() / 1'000'000);
    }
    const auto send = [&](int rank, Round round) {
        if (const auto own = tasks.find(rank); own != tasks.end()) {
            round.tasks = std::move(own->second);
            round.allocations = plan.allocations_on(for_hosts.nodes_by_worker[rank]);
        }
        team_.send(rank, Topic::round, round);
    };
    Round for_devices;
    for_devices.is_last = for_hosts.is_last;
    for (const int device : team_.devices()) send(device, for_devices);
    for (const int host : team_.hosts()) send(host, for_hosts);
    return workers;
}

JobReadings TelemetryJoin::run(TelemetryPlan* plan) {
    TelemetryWorker worker{team_, spec_.telemetry_settings, host_reader()};
    Round round;
    while (!round.is_last) {
        const std::vector<int> reporters = plan ? announce_round(*plan) : std::vector<int>{};
        round = team_.receive<Round>(0, Topic::round);
        if (!round.is_last) send_intervals(round);
        worker.take_part(round);
        for (const int reporter : reporters)
            plan->add_reports(team_.receive<FileReports>(reporter, Topic::file_reports));
    }
    jobs_ = {};

    Sums sums;
    for (const auto& [sender, nodes] : round.nodes_by_worker) {
        sums.append(team_.receive<Sums>(sender, Topic::sums));
        if (!plan) continue;
        const auto traffic = team_.receive<Traffic>(sender, Topic::traffic);
        traffic_.bytes_read += traffic.bytes_read;
        traffic_.bytes_sent += traffic.bytes_sent;
    }
    return {std::move(sums), std::move(round.nodes), spec_.telemetry_settings, spec_.dump_zone()};
}

}  // namespace sluice
