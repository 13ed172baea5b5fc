#include "engine/telemetry_join.hpp"

#include <xxhash.h>

#include <algorithm>

#include "model/host_list.hpp"

namespace sluice {

void TelemetryJoin::add(const Job& job, Ticket ticket) {
    const Selection& selection = brief_.selection;
    // Jobs of other partitions are sent too, since they show that a node was shared.
    if (!job.ran() || !job.start || (job.gpus.value_or(0) == 0 && !job.has_gpu_share)) return;
    if (!selection.in_window(job) || !selection.in_clusters(job)) return;
    const bool is_task = job.id.kind == JobId::Kind::array_task;
    JobInterval interval;
    interval.ticket = ticket;
    interval.start_s = *job.start;
    interval.end_s = interval_end_s(job);
    interval.raw_id = job.slurm_number().value_or(-1);
    interval.array_id = is_task ? job.id.number : -1;
    interval.array_task = static_cast<std::int32_t>(job.id.index);
    interval.gpus = static_cast<std::int32_t>(job.gpus.value_or(0));
    interval.host_rank = team_.rank();
    interval.cluster_hash = XXH32(job.cluster.data(), job.cluster.size(), 0);
    interval.on_one_node = count_hosts(job.node_list) == 1;
    interval.is_wanted = job.gpus > 0 && selection.in_partitions(job);
    jobs_.push_back({interval, std::string{job.node_list}});
}

void TelemetryJoin::send_intervals(const std::map<int, std::set<std::string>>& nodes_by_worker) {
    JobsByNode needed{{"", {}}};
    for (const auto& [worker, nodes] : nodes_by_worker) {
        for (const std::string& node : nodes) needed.try_emplace(node);
    }
    for (const PlacedJob& job : jobs_) {
        const bool has_nodes = for_each_host(job.node_list, [&](std::string_view host) {
            if (const auto node = needed.find(node_key(host)); node != needed.end())
                node->second.push_back(job.interval);
        });
        if (!has_nodes) needed[""].push_back(job.interval);
    }
    for (const auto& [worker, nodes] : nodes_by_worker) {
        JobsByNode jobs{*needed.find("")};
        for (const std::string& node : nodes) jobs.insert(*needed.find(node));
        team_.send(worker, Topic::intervals, jobs);
        team_.tick()(0);
    }
}

std::vector<int> TelemetryJoin::announce_round(LogPlan& plan) {
    LogPlan::Tasks tasks = plan.next_tasks(brief_.task != Task::telemetry);
    Round round;
    round.is_last = tasks.empty();
    for (const int device : team_.devices()) {
        const auto own = tasks.find(device);
        team_.send(device, Topic::round, Round{round.is_last, own == tasks.end() ? round.tasks : own->second, {}, {}});
    }
    std::vector<int> workers;
    for (const auto& [worker, list] : tasks) {
        workers.push_back(worker);
        std::set<std::string>& nodes = round.nodes_by_worker[worker];
        for (const LogTask& task : list) nodes.insert(plan.nodes_of(task).begin(), plan.nodes_of(task).end());
    }
    if (round.is_last) {
        for (const int worker : plan.workers()) round.nodes_by_worker.try_emplace(worker);
        round.gpus_by_node = plan.gpus_by_node();
    }
    for (const int host : team_.hosts()) {
        round.tasks = std::move(tasks[host]);
        team_.send(host, Topic::round, round);
    }
    return workers;
}

JobReadings TelemetryJoin::run(LogPlan* plan) {
    LogWorker worker{team_, brief_.telemetry_settings};
    Round round;
    while (!round.is_last) {
        const std::vector<int> reporters = plan ? announce_round(*plan) : std::vector<int>{};
        round = team_.receive<Round>(0, Topic::round);
        if (!round.is_last) send_intervals(round.nodes_by_worker);
        worker.take_part(round);
        for (const int reporter : reporters)
            plan->add_reports(team_.receive<FileReports>(reporter, Topic::file_reports));
    }
    jobs_ = {};

    std::vector<SeriesSums> sums;
    for (const auto& [sender, nodes] : round.nodes_by_worker) {
        for (auto& series : team_.receive<std::vector<SeriesSums>>(sender, Topic::sums))
            sums.push_back(std::move(series));
        if (!plan) continue;
        const auto traffic = team_.receive<Traffic>(sender, Topic::traffic);
        traffic_.bytes_read += traffic.bytes_read;
        traffic_.bytes_sent += traffic.bytes_sent;
    }
    return {std::move(sums), std::move(round.gpus_by_node), brief_.telemetry_settings};
}

}  // namespace sluice
