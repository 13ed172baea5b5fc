#include "jobstats/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "model/job.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

// The second is a share from 0 to 1, and stands in where a GPU lacks the first, as under MIG.
constexpr std::array<std::string_view, 2> busy_metrics{"nvidia_gpu_duty_cycle", "nvidia_gpu_graphics_util_percent"};

// These can show that a GPU worked, but never that it did not.
struct WorkSignal {
    std::string_view metric;
    std::int64_t unit_ppm;
};

// Jobstats' own exporter has no figure for the video engines. Its fork of dcgm-exporter can have them.
constexpr std::array<WorkSignal, 4> work_signals{{{"nvidia_gpu_sm_util_percent", full_ppm},
                                                  {"nvidia_gpu_any_tensor_util_percent", full_ppm},
                                                  {"DCGM_FI_DEV_ENC_UTIL", percent_ppm},
                                                  {"DCGM_FI_DEV_DEC_UTIL", percent_ppm}}};

// The profiling counters of an idle GPU read a little above 0.
constexpr std::int64_t least_work_ppm = percent_ppm;

// The exporter does not give a card's power limit, so one figure in watts serves for all cards.
constexpr std::string_view power_metric = "nvidia_gpu_power_usage_milliwatts";

// Coverage is counted in slots of two scrapes, so that it does not depend on how often the server really scrapes.
std::int64_t slot_s(const PrometheusSettings& settings) {
    return 2 * settings.period_s;
}

class Queries {
public:
    Queries(const WatchedJob& job, const PrometheusSettings& settings)
        : job_{job},
          settings_{settings},
          cluster_{"cluster=" + promql_string(job.cluster)},
          offset_{job.ago_s > 0 ? fmt::format(" offset {}s", job.ago_s) : ""} {}

    std::string cgroup(std::string_view metric) const {
        return fmt::format(R"({}{{{},jobid=~{},step="",task=""}})", metric, cluster_, promql_string(ids()));
    }

    // Errors about this job's cgroup, and those on its nodes that name no job.
    std::string cgroup_errors() const {
        const auto errors = [&](const std::string& labels) {
            return over("max", fmt::format("cgroup_exporter_collect_error{{{},{}}}", cluster_, labels));
        };
        return fmt::format("({} or {} or ({} and on(instance) {})) > 0", errors("jobid=~" + promql_string(ids())),
                           errors("cgroup=~" + promql_string(".*/(job_)?(" + ids() + ")(/.*)?")),
                           errors(R"(jobid="",cgroup!~".*/(job_[0-9]+|s[0-9A-Z]{13})(/.*)?")"),
                           over("count", cgroup("cgroup_cpus")));
    }

    std::string restarts(const std::string& counter) const {
        return fmt::format("resets({}[{}s]{}) > 0", counter, job_.span_s, offset_);
    }

    std::string gpu(std::string_view metric) const {
        return fmt::format("{}{{{}{}}}", metric, cluster_,
                           settings_.gpu_series_have_job_label ? fmt::format(",jobid=\"{}\"", job_.number) : "");
    }

    // What is left of an expression over GPUs at a moment when they are the job's.
    std::string owned(const std::string& expression) const {
        if (settings_.gpu_series_have_job_label) return "(" + expression + ")";
        return fmt::format("(({}) and nvidia_gpu_jobId{{{}}} == {})", expression, cluster_, job_.number);
    }

    // Over the stored samples of the span, or over an expression evaluated every `step_s`.
    std::string over(std::string_view function, const std::string& series, std::int64_t step_s = 0) const {
        return fmt::format("{}_over_time({}[{}s{}]{})", function, series, job_.span_s,
                           step_s > 0 ? fmt::format(":{}s", step_s) : "", offset_);
    }

    std::string gpu_over(std::string_view function, std::string_view metric) const {
        return settings_.gpu_series_have_job_label ? over(function, gpu(metric))
                                                   : over(function, owned(gpu(metric)), settings_.period_s);
    }

    // The highest of the last samples. Unlike the bare series it invents nothing in a gap, and NaN drops out.
    std::string recent(std::string_view metric, std::int64_t span_s) const {
        return fmt::format("max_over_time({}[{}s]) >= 0", gpu(metric), span_s);
    }

    std::string slots_sampled(std::string_view metric) const {
        return over("count", owned(recent(metric, slot_s(settings_))), slot_s(settings_));
    }

    // Slot by slot under the gauge, which can take in the end of the job before. That errs towards busy.
    std::string peak(std::string_view metric) const {
        return settings_.gpu_series_have_job_label
                   ? over("max", gpu(metric))
                   : over("max", owned(recent(metric, slot_s(settings_))), slot_s(settings_));
    }

private:
    std::string ids() const { return fmt::format("{}{}{}", job_.number, job_.sluid.empty() ? "" : "|", job_.sluid); }

    const WatchedJob& job_;
    const PrometheusSettings& settings_;
    std::string cluster_;
    std::string offset_;
};

// By term. Of several series for one node and GPU, the highest.
using Values = std::map<std::string, double, std::less<>>;
using ValuesByGpu = std::map<std::pair<std::string, std::string>, Values>;

ValuesByGpu sort_out(const std::vector<Point>& points) {
    ValuesByGpu sorted;
    for (const Point& point : points) {
        double& value = sorted[{point.node, point.gpu}][point.term];
        value = std::max(value, point.value);
    }
    return sorted;
}

Maybe scaled(const Values& values, std::string_view term, std::int64_t unit) {
    const auto found = values.find(term);
    if (found == values.end() || found->second * static_cast<double>(unit) > 1e18) return std::nullopt;
    return nearest(found->second * static_cast<double>(unit));
}

// The index of the first busy metric that was sampled in enough of the span.
std::optional<std::size_t> covered_metric(const Values& values, const WatchedJob& job,
                                          const PrometheusSettings& settings, std::int64_t min_coverage_ppm) {
    for (std::size_t i = 0; i < busy_metrics.size(); ++i) {
        const Maybe slots = scaled(values, fmt::format("slots{}", i), 1);
        if (slots && Wide{*slots} * full_ppm >= Wide{job.span_s / slot_s(settings)} * min_coverage_ppm) return i;
    }
    return std::nullopt;
}

// Unknown if another signal shows far more work.
Maybe utilization_ppm(const Values& values, std::size_t metric) {
    const Maybe ppm = scaled(values, fmt::format("mean{}", metric), metric == 0 ? percent_ppm : full_ppm);
    if (!ppm || *ppm > full_ppm) return std::nullopt;
    Maybe other_ppm = scaled(values, "mean1", full_ppm);
    for (const WorkSignal& signal : work_signals) keep_max(other_ppm, scaled(values, signal.metric, signal.unit_ppm));
    const bool is_contradicted = (other_ppm >= least_work_ppm && other_ppm > 5 * *ppm) ||
                                 (*ppm < least_work_ppm && values.contains(power_metric));
    return is_contradicted ? std::nullopt : ppm;
}

}  // namespace

std::vector<Term> summary_terms(const WatchedJob& job, const PrometheusSettings& settings,
                                std::int64_t working_power_mw) {
    const Queries ask{job, settings};
    const std::string rss = ask.cgroup("cgroup_memory_rss_bytes");
    const std::string cpu = ask.cgroup("cgroup_cpu_total_seconds");
    std::vector<Term> terms{
        {"cores", ask.over("max", ask.cgroup("cgroup_cpus"))},
        {"cpu", ask.over("max", cpu)},
        {"cpu_seen", ask.over("max", fmt::format("timestamp({})", cpu), slot_s(settings)) +
                         fmt::format(" - (time() - {})", job.ago_s + job.span_s)},
        {"cgroup_error", ask.cgroup_errors()},
        {"cpu_restarts", ask.restarts(cpu)},
        {"memory", ask.over("max", ask.cgroup("cgroup_memory_total_bytes"))},
        {"used", ask.over("max", fmt::format("({0} + {1} or {0})", rss, ask.cgroup("cgroup_memory_shmem_bytes")),
                          settings.period_s)}};
    if (job.gpus == 0) return terms;
    terms.push_back({"gpu_memory", ask.gpu_over("max", "nvidia_gpu_memory_total_bytes")});
    terms.push_back({"gpu_used", ask.gpu_over("max", "nvidia_gpu_memory_used_bytes")});
    for (std::size_t i = 0; i < busy_metrics.size(); ++i) {
        terms.push_back({fmt::format("mean{}", i), ask.gpu_over("avg", busy_metrics[i])});
        terms.push_back({fmt::format("slots{}", i), ask.slots_sampled(busy_metrics[i])});
    }
    for (const WorkSignal& signal : work_signals)
        terms.push_back({std::string{signal.metric}, ask.gpu_over("avg", signal.metric) + " > 0"});
    terms.push_back(
        {std::string{power_metric}, fmt::format("{} > {}", ask.gpu_over("avg", power_metric), working_power_mw)});
    return terms;
}

std::optional<OwnedSummary> summary_from(const WatchedJob& job, const std::vector<Point>& points,
                                         const PrometheusSettings& settings, std::int64_t min_coverage_ppm) {
    OwnedSummary summary;
    for (const auto& [place, values] : sort_out(points)) {
        if (summary.node_names.empty() || summary.node_names.back() != place.first) {
            summary.node_names.push_back(place.first);
            summary.figures.nodes.emplace_back();
        }
        SummaryNode& node = summary.figures.nodes.back();
        keep_max(node.cores, scaled(values, "cores", 1));
        keep_max(node.total_bytes, scaled(values, "memory", 1));
        // Beside an error the exporter prints zeros, and a cgroup that was made anew has lost its earlier use.
        const bool is_sound = !values.contains("cgroup_error") && !values.contains("cpu_restarts");
        if (is_sound) keep_max(node.used_bytes, scaled(values, "used", 1));
        // A counter that stopped being read early would pass for a job that stopped working. In tenths, as Jobstats.
        const Maybe tenths = is_sound ? scaled(values, "cpu", 10) : std::nullopt;
        if (tenths && scaled(values, "cpu_seen", full_ppm) >= (job.span_s - slot_s(settings)) * min_coverage_ppm) {
            keep_max(node.cpu_ms, std::min(*tenths, std::int64_t{1} << 50) * 100);
        }

        GpuReading gpu{{}, scaled(values, "gpu_used", 1), scaled(values, "gpu_memory", 1)};
        if (const auto metric = covered_metric(values, job, settings, min_coverage_ppm))
            gpu.utilization_ppm = utilization_ppm(values, *metric);
        node.has_gpu_utilization |= gpu.utilization_ppm.has_value();
        node.has_gpu_used_memory |= gpu.used_bytes.has_value();
        node.has_gpu_total_memory |= gpu.total_bytes.has_value();
        if (gpu.utilization_ppm || gpu.used_bytes || gpu.total_bytes) summary.figures.gpus.push_back(gpu);
    }
    return summary.node_names.empty() ? std::nullopt : std::optional{summary};
}

std::vector<Term> idleness_terms(const WatchedJob& job, const PrometheusSettings& settings, std::int64_t max_age_s,
                                 std::int64_t working_power_mw) {
    const Queries ask{job, settings};
    std::vector<Term> terms;
    for (std::size_t i = 0; i < busy_metrics.size(); ++i) {
        const std::string_view metric = busy_metrics[i];
        terms.push_back({fmt::format("peak{}", i), ask.peak(metric)});
        terms.push_back({fmt::format("fresh{}", i), ask.owned(ask.recent(metric, std::min(max_age_s, job.span_s)))});
        terms.push_back({fmt::format("slots{}", i), ask.slots_sampled(metric)});
    }
    for (const WorkSignal& signal : work_signals)
        terms.push_back({std::string{signal.metric},
                         fmt::format("{} >= {}", ask.peak(signal.metric), ratio(least_work_ppm, signal.unit_ppm))});
    terms.push_back({std::string{power_metric}, fmt::format("{} > {}", ask.peak(power_metric), working_power_mw)});
    return terms;
}

Idleness idleness_from(const WatchedJob& job, const std::vector<Point>& points, const PrometheusSettings& settings,
                       std::int64_t min_coverage_ppm) {
    const ValuesByGpu gpus = sort_out(points);
    Idleness result{0, std::ssize(gpus) == job.gpus};
    for (const auto& [place, values] : gpus) {
        const auto shows_work = [](const Values::value_type& term) {
            return !term.first.starts_with("slots") && term.second > 0;
        };
        result.busy_gpus += std::any_of(values.begin(), values.end(), shows_work) ? 1 : 0;
        const auto metric = covered_metric(values, job, settings, min_coverage_ppm);
        result.is_complete &= metric && values.contains(fmt::format("peak{}", *metric)) &&
                              values.contains(fmt::format("fresh{}", *metric));
    }
    return result;
}

}  // namespace sluice
