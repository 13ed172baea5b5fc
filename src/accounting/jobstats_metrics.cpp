#include "accounting/jobstats_metrics.hpp"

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
        const std::string ids = fmt::format("{}{}{}", job_.number, job_.sluid.empty() ? "" : "|", job_.sluid);
        return fmt::format(R"({}{{{},jobid=~{},step="",task=""}})", metric, cluster_, promql_string(ids));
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

private:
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

}  // namespace

std::vector<Term> summary_terms(const WatchedJob& job, const PrometheusSettings& settings) {
    const Queries ask{job, settings};
    const std::string rss = ask.cgroup("cgroup_memory_rss_bytes");
    const std::string cpu = ask.cgroup("cgroup_cpu_total_seconds");
    std::vector<Term> terms{
        {"cores", ask.over("max", ask.cgroup("cgroup_cpus"))},
        {"cpu", ask.over("max", cpu)},
        {"cpu_seen", ask.over("max", fmt::format("timestamp({})", cpu), slot_s(settings)) +
                         fmt::format(" - (time() - {})", job.ago_s + job.span_s)},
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
        raise(node.cores, scaled(values, "cores", 1));
        raise(node.total_bytes, scaled(values, "memory", 1));
        raise(node.used_bytes, scaled(values, "used", 1));
        // A counter that stopped being read early would pass for a job that stopped working. In tenths, as Jobstats.
        const Maybe tenths = scaled(values, "cpu", 10);
        if (tenths && scaled(values, "cpu_seen", full_ppm) >= (job.span_s - slot_s(settings)) * min_coverage_ppm) {
            raise(node.cpu_ms, std::min(*tenths, std::int64_t{1} << 50) * 100);
        }

        GpuReading gpu{{}, scaled(values, "gpu_used", 1), scaled(values, "gpu_memory", 1)};
        if (const auto metric = covered_metric(values, job, settings, min_coverage_ppm)) {
            gpu.utilization_ppm = scaled(values, fmt::format("mean{}", *metric), *metric == 0 ? percent_ppm : full_ppm);
            if (gpu.utilization_ppm > full_ppm) gpu.utilization_ppm.reset();
        }
        node.has_gpu_utilization |= gpu.utilization_ppm.has_value();
        node.has_gpu_used_memory |= gpu.used_bytes.has_value();
        node.has_gpu_total_memory |= gpu.total_bytes.has_value();
        if (gpu.utilization_ppm || gpu.used_bytes || gpu.total_bytes) summary.figures.gpus.push_back(gpu);
    }
    return summary.node_names.empty() ? std::nullopt : std::optional{summary};
}

std::vector<Term> idleness_terms(const WatchedJob& job, const PrometheusSettings& settings, std::int64_t max_age_s) {
    const Queries ask{job, settings};
    std::vector<Term> terms;
    for (std::size_t i = 0; i < busy_metrics.size(); ++i) {
        const std::string_view metric = busy_metrics[i];
        // Slot by slot under the gauge, which can take in the end of the job before. That errs towards busy.
        const std::string peak =
            settings.gpu_series_have_job_label
                ? ask.over("max", ask.gpu(metric))
                : ask.over("max", ask.owned(ask.recent(metric, slot_s(settings))), slot_s(settings));
        terms.push_back({fmt::format("peak{}", i), peak});
        terms.push_back({fmt::format("fresh{}", i), ask.owned(ask.recent(metric, std::min(max_age_s, job.span_s)))});
        terms.push_back({fmt::format("slots{}", i), ask.slots_sampled(metric)});
    }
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
