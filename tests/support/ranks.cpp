#include "support/ranks.hpp"

#include <thread>

#include "ranks/rank.hpp"
#include "ranks/telemetry_worker.hpp"
#include "report/finding_report.hpp"
#include "report/row_report.hpp"
#include "support/scratch.hpp"

namespace sluice {

Request request_for(Task task, std::vector<std::string> inputs, std::vector<std::string> telemetry) {
    Request request;
    request.spec.task = task;
    request.spec.telemetry_settings.max_gap_s = 330;
    request.spec.telemetry_settings.min_coverage_ppm = 75 * percent_ppm;
    request.inputs = std::move(inputs);
    request.telemetry.paths = std::move(telemetry);
    return request;
}

void add_alert(Request& request, const std::string& flag) {
    AlertSection order{flag, {}};
    order.section = order.kind().default_section();
    request.spec.alerts.push_back(order);
}

Outcome run_on(RankLayout layout, Request request) {
    const TelemetrySource source = layout.devices > 0 ? std::exchange(request.telemetry, {}) : TelemetrySource{};
    const auto ranks = in_process_ranks(layout.hosts + layout.devices);
    Log log{"test"};
    std::vector<std::jthread> others;
    for (std::size_t rank = 1; rank < ranks.size(); ++rank) {
        // Devices stand among the hosts, as an appfile may have them.
        const bool is_device = static_cast<int>(rank) <= layout.devices;
        others.emplace_back([&, rank, is_device] {
            run_rank(*ranks[rank], log,
                     [&](Link& link) { is_device ? serve_as_device(link, source) : serve_as_host(link); });
        });
    }
    Link link{*ranks[0]};
    const std::unique_ptr<Link, void (*)(Link*)> stopper{&link, [](Link* leader) { leader->stop_all(); }};
    return lead_run(link, request, {});
}

std::string render(Outcome outcome) {
    const Scratch scratch;
    const Zone utc;
    Output output{scratch.path("out")};
    write_findings(outcome.findings, {std::nullopt, utc}, Format::json, output);
    write_job_rows([&](const auto& visit) { outcome.job_rows.for_each(visit); }, {}, Format::csv, Zone{}, {}, output);
    write_gpu_rows(outcome.gpu_rows, Format::csv, utc, {}, output);
    output.write(fmt::format("records {} jobs {} unmeasured {} rejected {} stray {} continued {}\n",
                             outcome.read.records, outcome.jobs.jobs, outcome.jobs.unmeasured.total(),
                             outcome.read.rejected.count(), outcome.read.stray_steps, outcome.read.continued_lines));
    for (const Fault& fault : outcome.read.rejected.first())
        output.write(fmt::format("{} {}\n", fault.offset, fault.reason));
    for (const Finding& finding : outcome.findings) {
        for (const Letter& letter : finding.letters) {
            for (const auto& [tag, value] : letter.tags) output.write(value);
        }
    }
    output.commit();
    return scratch.read("out");
}

}  // namespace sluice
