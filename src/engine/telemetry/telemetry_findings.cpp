// What a TelemetryPlan makes of the files' reports.
#include <algorithm>

#include "base/text.hpp"
#include "engine/telemetry/telemetry_clocks.hpp"
#include "engine/telemetry/telemetry_plan.hpp"
#include "telemetry/reduce/state_tracker.hpp"

namespace sluice {
namespace {

// "2" before "10".
bool is_before(const GpuRow& a, const GpuRow& b) {
    const auto key = [](const GpuRow& row) {
        std::string_view gpu = row.gpu;
        const Maybe index = parse_digits(take_until(gpu, '.'));
        return std::tuple{std::string_view{row.node}, index, parse_digits(gpu), std::string_view{row.gpu}};
    };
    return key(a) < key(b);
}

// One warning for all the files or nodes that it is true of.
void warn_of(const std::set<std::string>& names, std::string_view problem, std::vector<std::string>& warnings) {
    if (names.empty()) return;
    const std::string more = names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "";
    warnings.push_back(fmt::format("{}{}: {}", *names.begin(), more, problem));
}

}  // namespace

// A log can lack some of its node's GPUs, so a higher index or a larger job also counts as proof of more.
LoggedNodes TelemetryPlan::judge_nodes(const TelemetrySettings& settings, std::int64_t clock_s) {
    std::map<std::pair<std::string, TelemetryFormat>, std::set<std::string>> gpus;
    LoggedNodes nodes;
    LogClocks clocks;
    for (const Entry& file : files_) {
        // A server stamps all nodes' samples by its own clock, in no zone.
        if (!file.log.part) clocks.add(file.report);
        if (!file.report.problem.empty()) {
            if (file.nodes.empty()) nodes[file.log.node].fault = Unmeasured::bad_log;
            for (const std::string& node : file.nodes) nodes[node].fault = Unmeasured::bad_log;
        }
        for (const SeriesReport& series : file.report.series) {
            auto& names = gpus[{series.key.node, series.key.format}];
            names.insert(series.key.gpu);
            LoggedNode& node = nodes[series.key.node];
            node.gpus = std::max({node.gpus, std::ssize(names), parse_digits(series.key.gpu).value_or(0) + 1,
                                  series.node_gpus_at_least});
            node.span.widen(series.sure_span());
        }
    }
    clock_faults_ = clocks.faults(settings, clock_s);
    for (const auto& [node, fault] : clock_faults_) nodes[node].fault = Unmeasured::clock;
    fails_on_bad_logs_ = settings.fails_on_bad_logs;
    return nodes;
}

GpuNames TelemetryPlan::gpu_names() const {
    GpuNames names;
    for (const Entry& file : files_) {
        for (const SeriesReport& series : file.report.series) names.learn(series);
    }
    return names;
}

std::vector<GpuState> TelemetryPlan::states(std::int64_t max_gap_s) const {
    const GpuNames names = gpu_names();
    const std::set<std::string> merged = names.merged_nodes();
    std::vector<std::pair<TelemetryFormat, GpuState>> states;
    for (const Entry& file : files_) {
        for (const SeriesReport& series : file.report.series) {
            if (!series.state || clock_faults_.contains(series.key.node) || merged.contains(series.key.node)) continue;
            GpuState& state = states.emplace_back(series.key.format, *series.state).second;
            state.node = series.key.node;
            state.gpu = names.of(series);
        }
    }
    return join_states(std::move(states), max_gap_s);
}

std::vector<GpuRow> TelemetryPlan::rows() const {
    struct Tally {
        GpuRow row;
        std::int64_t values = 0;
        Wide sum_ppm = 0;
    };
    std::map<std::pair<std::string, std::string>, Tally> tallies;
    const GpuNames names = gpu_names();
    for (const Entry& file : files_) {
        for (const SeriesReport& series : file.report.series) {
            Tally& tally = tallies[{series.key.node, names.of(series)}];
            tally.row.samples += series.samples;
            tally.row.dropped_samples += series.dropped;
            tally.values += series.utilization_samples;
            tally.sum_ppm += series.sum_ppm;
            keep_max(tally.row.max_memory_bytes, series.max_used_bytes);
            for (std::size_t channel = 0; channel < series.first_ms.size(); ++channel) {
                if (series.first_ms[channel] == no_time) continue;
                keep_min(tally.row.first_epoch, series.first_ms[channel] / 1000);
                keep_max(tally.row.last_epoch, series.last_ms[channel] / 1000);
            }
        }
    }
    std::vector<GpuRow> rows;
    for (auto& [key, tally] : tallies) {
        std::tie(tally.row.node, tally.row.gpu) = key;
        if (tally.values > 0) {
            tally.row.mean_utilization_ppm =
                static_cast<std::int64_t>((tally.sum_ppm + tally.values / 2) / tally.values);
        }
        rows.push_back(std::move(tally.row));
    }
    std::sort(rows.begin(), rows.end(), is_before);
    return rows;
}

void TelemetryPlan::warn_of_nodes(bool has_jobs, TelemetryTotals& totals) const {
    std::set<std::string> problems;
    bool has_samples = false;
    bool is_failure = false;
    for (const Entry& file : files_) {
        const FileReport& report = file.report;
        has_samples |= report.problem.empty() && file.log.format != TelemetryFormat::prolog_log;
        if (report.problem.empty() || file.log.part) continue;
        problems.insert(report.problem);
        // To show that a file holds no known measure is a true answer to the question of what it holds.
        is_failure |= has_jobs || !report.lacks_measures;
    }
    if (is_failure && (!has_samples || fails_on_bad_logs_)) fail("{}", *problems.begin());
    for (const std::string& problem : problems) totals.warnings.push_back("left out " + problem);

    std::map<std::string, std::set<std::string>> nodes_by_fault;
    for (const auto& [node, fault] : clock_faults_) nodes_by_fault[fault].insert("node " + node);
    for (const auto& [fault, nodes] : nodes_by_fault) {
        warn_of(nodes, fault + "; it is unmeasured until telemetry-zones names its zone, or its clock is set",
                totals.warnings);
        totals.clock_warnings.insert(totals.warnings.back());
    }
    std::set<std::string> merged;
    for (const std::string& node : gpu_names().merged_nodes()) merged.insert("node " + node);
    warn_of(merged,
            "two UUIDs have one index at once, so this is the name of several nodes; give each its own log and name it "
            "in telemetry-nodes",
            totals.warnings);
}

std::vector<std::string> TelemetryPlan::server_failures() const {
    std::map<std::string, std::set<std::string>> nodes_by_problem;
    for (const Entry& file : files_) {
        const std::string& problem = file.report.problem;
        if (!file.log.part || problem.empty()) continue;
        // A server's words may quote the query, and so differ for each node.
        const bool is_shown = nodes_by_problem.size() < 3 || nodes_by_problem.contains(problem);
        nodes_by_problem[is_shown ? problem : "other requests to Prometheus failed too"].insert(
            "jobs are unmeasured on node " + file.log.node);
    }
    std::vector<std::string> failures;
    for (const auto& [problem, nodes] : nodes_by_problem) warn_of(nodes, problem, failures);
    if (failures.empty() && !server_problem_.empty()) failures.push_back(server_problem_);
    return failures;
}

TelemetryTotals TelemetryPlan::totals(bool has_jobs, bool has_all_jobs) const {
    TelemetryTotals totals;
    totals.warnings.assign(passed_over_.begin(), passed_over_.end());
    warn_of_nodes(has_jobs, totals);
    std::set<std::string> mixed, untimed, jobless, with_pods, ambiguous, disordered, unscraped;
    for (const Entry& file : files_) {
        const FileReport& report = file.report;
        const std::optional<ServerPart>& part = file.log.part;
        ++(part ? totals.server_nodes : totals.files);
        if (part && part->has_gpu_jobs && report.series.empty() && report.problem.empty())
            unscraped.insert("node " + file.log.node);
        totals.samples += report.node_samples;
        totals.rejected.merge(report.rejected);
        if (report.mixes_gpus) mixed.insert(file.log.input.name);
        if (report.untimed_samples > 0 && has_jobs) untimed.insert(file.log.input.name);
        for (const SeriesReport& series : report.series) {
            totals.samples += series.samples;
            totals.dropped_samples += series.dropped;
            if (series.dropped > series.samples) disordered.insert(file.log.input.name);
            if (series.shows_pods) with_pods.insert("node " + series.key.node);
            if (has_jobs && has_all_jobs && !series.node_has_jobs && !report.serves_jobs)
                jobless.insert("node " + series.key.node);
            if (series.node_has_clusters) ambiguous.insert("node " + series.key.node);
        }
    }
    for (const std::string& node : with_pods) jobless.erase(node);
    warn_of(mixed, "the rows name no GPU but seem to be of several, so they belong to no job; add index to the query",
            totals.warnings);
    warn_of(disordered,
            "most samples of a GPU were dropped, since another log of the same node name has their time, or an earlier "
            "line a later one",
            totals.warnings);
    warn_of(unscraped,
            "Prometheus has no GPU's series under this name for the time of its jobs; sluice doctor shows its labels",
            totals.warnings);
    warn_of(untimed, "samples without a time stamp belong to no job", totals.warnings);
    warn_of(jobless,
            "telemetry, but no GPU job; if there were some, the input needs NodeList, and each log its "
            "node's name (see telemetry-nodes)",
            totals.warnings);
    warn_of(ambiguous, "jobs of two clusters ran on a node of this name; choose the telemetry's cluster with -M",
            totals.warnings);
    return totals;
}

}  // namespace sluice
