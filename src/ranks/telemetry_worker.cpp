#include "ranks/telemetry_worker.hpp"

#include "ranks/checkup.hpp"

namespace sluice {

void TelemetryWorker::take_part(const Round& round) {
    if (!round.tasks.empty()) reduce(round);
    if (round.is_last && !sums_.empty()) send_sums();
}

void TelemetryWorker::reduce(const Round& round) {
    JobsByNode jobs;
    for (const int host : team_.hosts()) {
        auto offered = team_.receive<JobsByNode>(host, Topic::intervals);
        jobs.merge(offered);
        for (const auto& [nodes, group] : offered) jobs[nodes].insert(jobs[nodes].end(), group.begin(), group.end());
    }
    Attribution attribution{jobs, round.allocations};
    const Tick tick = [&](std::uint64_t bytes) {
        traffic_.bytes_read += bytes;
        team_.tick()(bytes);
    };
    FileReports reports;
    for (const TelemetryTask& task : round.tasks) {
        Reduction reduction = reduce_log(task.log, settings_, attribution, task.covered_until, tick, read_on_host_);
        reports[task.index] = std::move(reduction.report);
        sums_[task.index] = std::move(reduction.sums_by_host_rank);
        attribution.forget_nodes();
    }
    traffic_.bytes_sent += team_.send(0, Topic::file_reports, reports);
}

void TelemetryWorker::send_sums() {
    for (const int host : team_.hosts()) {
        Sums sums;
        for (auto& [file, by_host] : sums_) sums.append(std::move(by_host[host]));
        traffic_.bytes_sent += team_.send(host, Topic::sums, sums);
    }
    team_.send(0, Topic::traffic, traffic_);
}

namespace {

Tick tick_with_deadline(const Team& team, std::chrono::milliseconds timeout) {
    return with_stall_timeout(
        team.tick(), timeout,
        fmt::format("its telemetry has given nothing for {} s; check what writes it, or raise --timeout",
                    std::chrono::duration<double>{timeout}.count()));
}

Purpose serve_one_run(Link& link, const TelemetrySource& source) {
    Team team = join_run(link, Role::device, source);
    const auto settings = team.receive<TelemetrySettings>(0, Topic::telemetry_settings);
    InputResolver resolver;
    team.send(0, Topic::catalog,
              find_logs(source, settings, resolver,
                        std::ranges::any_of(source.paths, is_stream) ? tick_with_deadline(team, link.timeout())
                                                                     : team.tick()));
    TelemetryWorker worker{team, settings};
    for (Round round; !round.is_last;) {
        round = team.receive<Round>(0, Topic::round);
        worker.take_part(round);
    }
    return team.purpose();
}

}  // namespace

void serve_as_device(Link& link, const TelemetrySource& source) {
    while (serve_one_run(link, source) == Purpose::one_of_several_runs) continue;
}

}  // namespace sluice
