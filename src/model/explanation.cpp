#include "model/explanation.hpp"

#include <fmt/format.h>

#include "model/quantities.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

std::optional<double> percent(Maybe ppm) {
    return ppm ? std::optional{ratio(*ppm, percent_ppm)} : std::nullopt;
}

// `needs` is for a job of which there is simply no figure.
std::string why_unmeasured(Unmeasured reason, std::string_view needs) {
    if (reason == Unmeasured::no_data) return fmt::format("it needs {}", needs);
    const UnmeasuredText& text = text_of(reason);
    return fmt::format("unmeasured ({}): {}{}{}", text.word, text.cause, text.remedy.empty() ? "" : "; ", text.remedy);
}

Figure cpu_figure(const MeasuredJob& job, const Row& row) {
    Figure figure{"cpu_efficiency_pct", percent(row[col::cpu_efficiency])};
    const auto& [use, reason] = job.cpu_evidence();
    if (!use) {
        figure.formula = why_unmeasured(reason, "a Jobstats summary, a cgroup's telemetry, or TotalCPU of ended steps");
        return figure;
    }
    figure.source = name_of(use->source);
    const std::int64_t cores = job.cpu() && job.whole_cores() < row[col::cores] ? job.whole_cores() : use->units;
    figure.formula =
        fmt::format("{:.1f} s of CPU time / ({} x {} s)", ratio(Wide{use->used_ms} * cores, 1000 * use->units),
                    count_of(cores, "core"), *row[col::elapsed_s]);
    if (job.cpu()) {
        figure.coverage_pct = std::min(100.0, ratio(100 * use->units, row[col::cores].value_or(use->units)));
    } else {
        figure.formula += "; no alert uses it, as it is " + why_unmeasured(reason, "");
    }
    return figure;
}

Figure memory_figure(const MeasuredJob& job) {
    const auto [use, reason] = job.memory_evidence();
    if (reason != Unmeasured::none) {
        return {"memory_used_bytes", use ? std::optional{static_cast<double>(use->used_bytes)} : std::nullopt,
                std::string{use ? name_of(use->source) : ""},
                why_unmeasured(reason, "a Jobstats summary, a cgroup's telemetry, or MaxRSS of ended steps")};
    }
    return {"memory_used_bytes",
            static_cast<double>(use->used_bytes),
            std::string{name_of(use->source)},
            use->source == Source::accounting ? "the peak of the largest step, over its tasks"
                                              : "the sum of the nodes' peaks",
            100,
            use->is_upper_bound};
}

Figure gpu_figure(const MeasuredJob& job, const Row& row) {
    Figure figure{"gpu_utilization_pct", percent(row[col::gpu_utilization])};
    figure.coverage_pct = percent(row[col::gpu_coverage]);
    const TimeUse* use = job.gpu();
    if (!use) {
        figure.formula =
            why_unmeasured(job.gpu_evidence().reason,
                           "a Jobstats summary, telemetry that covers enough of it, or gres/gpuutil of ended steps");
        return figure;
    }
    figure.source = name_of(use->source);
    figure.formula = fmt::format("the mean over {} s of {}", *row[col::elapsed_s], count_of(use->units, "GPU"));
    if (use->source != Source::accounting) return figure;
    figure.value = ratio(use->used_ms, Wide{10} * use->units * *row[col::elapsed_s]);
    figure.is_upper_bound = true;
    figure.formula =
        fmt::format("gres/gpuutil / {}; it is a peak, so the mean is at most this", count_of(use->units, "GPU"));
    return figure;
}

Figure gpu_memory_figure(const MeasuredJob& job, const Row& row) {
    const auto use = job.gpu_memory();
    if (!use)
        return {"gpu_memory_used_bytes",
                {},
                "",
                "it needs a Jobstats summary, telemetry, or gres/gpumem of a job with one GPU"};
    return {"gpu_memory_used_bytes", static_cast<double>(use->used_bytes), std::string{name_of(use->source)},
            "the peak of the fullest GPU", percent(row[col::gpu_coverage])};
}

}  // namespace

const TracedCheck* Verdict::deciding() const {
    for (const Trace* trace : {&of_job, &of_user}) {
        for (const TracedCheck& check : trace->checks) {
            if (!check.passed && !check.is_for_mail) return &check;
        }
    }
    return nullptr;
}

Explanation Explanation::of(const MeasuredJob& job, bool trust_multi_gpu_peaks) {
    const Row row{job, columns_for(ColumnSpec::listed)};
    Explanation explanation{JobOrder::of(job.record()),
                            row,
                            {cpu_figure(job, row), memory_figure(job)},
                            bars_of(job, row),
                            SuggestedRequest::of(job, trust_multi_gpu_peaks),
                            {}};
    if (row[col::gpus] > 0)
        explanation.figures.insert(explanation.figures.end(), {gpu_figure(job, row), gpu_memory_figure(job, row)});
    return explanation;
}

}  // namespace sluice
