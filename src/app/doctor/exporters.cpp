// Which exporters a Prometheus server scrapes, and by which labels their series name nodes, GPUs and jobs.
#include <map>
#include <set>

#include "app/doctor/checks.hpp"
#include "engine/prometheus/scrapes.hpp"
#include "engine/prometheus/server_index.hpp"
#include "telemetry/exporter/exposition.hpp"

namespace sluice {
namespace {

// A site's own metric stands for itself.
std::string exporter_of(std::string_view metric) {
    for (const auto& [start, name] : {std::pair{"DCGM_", "dcgm-exporter"},
                                      {"nvidia_gpu_", "Jobstats' GPU exporter"},
                                      {"nvidia_smi_", "nvidia_gpu_exporter"},
                                      {"gpu_", "AMD's device-metrics-exporter"},
                                      {"amd_", "AMD's device-metrics-exporter"},
                                      {"rocm_", "Omnistat"},
                                      {"rmsjob_", "Omnistat"},
                                      {"xpum_", "Intel's XPU Manager"},
                                      {"hw_", "Intel's XPU Manager"},
                                      {"ceems_", "CEEMS"},
                                      {"cgroup_", "a cgroup exporter"}}) {
        if (metric.starts_with(start)) return name;
    }
    return std::string{metric};
}

struct FoundExporter {
    std::set<std::string> nodes, node_labels, gpu_labels, job_labels;

    void add(const TimeSeries& series, const Metric& metric) {
        const std::string node = node_of(series);
        if (!node.empty()) nodes.insert(node);
        if (metric.measure == Measure::gpu_job) job_labels.emplace(series.label("__name__"));
        for (const auto& [name, value] : series.labels) {
            const std::string one = labels_text({{{name, value}}, {}});
            const Labels label = parse_labels(one, series.label("__name__")).value_or(Labels{});
            if (!node.empty() && label.node() == node) node_labels.insert(name);
            if (!label.gpu_key().empty() && !is_of_cgroup(metric.measure)) gpu_labels.insert(name);
            if (!label.cgroup_job().empty()) job_labels.insert(name);
        }
    }

    void report(const std::string& name, const Checker& checker) const {
        if (nodes.empty()) {
            return checker.fail(name + " is scraped, but no label names its nodes",
                                "relabel its targets so that instance is the node's name in Slurm");
        }
        checker.ok(fmt::format("{} on {}: nodes by {}; {}{}", name, count_of(std::ssize(nodes), "node"),
                               join(node_labels, ", "),
                               gpu_labels.empty() ? "" : fmt::format("GPUs by {}; ", join(gpu_labels, ", ")),
                               job_labels.empty() ? "no job label now" : "jobs by " + join(job_labels, ", ")));
    }
};

}  // namespace

void check_exporters(const Setup& setup, const Tick& tick, std::vector<Check>& checks) {
    if (!setup.request.telemetry.server) return;
    const PrometheusSettings& server = *setup.request.telemetry.server;
    const TelemetrySettings& settings = setup.request.spec.telemetry_settings;
    const Checker checker{checks, "prometheus"};
    ServerIndex index{server, settings.metrics, tick};
    index.load({setup.now - hour_s, setup.now}, false);
    PrometheusClient::Result newest{.problem = index.problem()};
    if (newest.problem.empty() && !index.metrics().empty())
        newest = PrometheusClient{server}.query(index.selector(), setup.now, tick);
    if (newest.is_too_much)
        return checker.skip("the exporters are unknown, since their series are too many for one request");
    if (!newest.problem.empty())
        return checker.fail(newest.problem, "check " + server.url + "; see docs/prometheus.md");

    const MetricTable table{settings.metrics, "telemetry-metrics"};
    std::map<std::string, FoundExporter> exporters;
    for (const TimeSeries& series : newest.reply.series) {
        const std::string_view name = series.label("__name__");
        if (const Metric* metric = table.find(name)) exporters[exporter_of(name)].add(series, *metric);
    }
    for (const auto& [name, exporter] : exporters) exporter.report(name, checker);
    if (!exporters.empty()) return;
    checker.fail(server.url + " has no fresh series of a metric that sluice knows",
                 "check that it scrapes the exporters, and check prometheus-selector and telemetry-metrics");
}

}  // namespace sluice
