#include "actions/cancel/cancel_evidence.hpp"

#include <algorithm>

#include "jobstats/metrics.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

struct Span {
    std::int64_t seconds;
    Lookback by_telemetry;  // the shortest that holds it
};

// How far back the GPUs must have been idle. A cancellation also looks at all the time since its warning.
Span span_for(const KeptJob& job, Stage stage, const CancelRules& rules, const CancelState& state, std::int64_t now) {
    const std::int64_t run_s = std::max<std::int64_t>(1, now - job.start);
    if (!is_sliding(stage)) return {run_s, whole_run};
    if (stage == Stage::sliding_warning) return {std::min(run_s, *rules.sliding_warning_s), sliding_warning_span};
    const std::int64_t since_warning_s = now - state.checked_at(job);
    if (since_warning_s > rules.sliding_cancel_s) return {std::min(run_s, since_warning_s), whole_run};
    return {std::min(run_s, *rules.sliding_cancel_s), sliding_cancel_span};
}

// Without a server, nothing is seen.
std::vector<Idleness> ask_about(const std::vector<WatchedJob>& watched, const CancelRules& rules,
                                CancelContext& context) {
    std::vector<Idleness> seen(watched.size());
    if (!context.prometheus || watched.empty()) return seen;
    const PrometheusSettings& server = *context.prometheus;
    std::vector<std::vector<Term>> questions;
    questions.reserve(watched.size());
    for (const WatchedJob& job : watched)
        questions.push_back(
            idleness_terms(job, server, context.telemetry.max_gap_s, context.telemetry.working_power_mw));
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{rules.asking_s};
    const std::vector<Answer> answers = ask_prometheus(server, questions, context.now, deadline, [](std::uint64_t) {});
    for (std::size_t i = 0; i < watched.size(); ++i) {
        const std::string& problem = answers[i].problem;
        if (!problem.empty() && !is_listed(context.failures, problem)) context.failures.push_back(problem);
        seen[i] = idleness_from(watched[i], answers[i].points, server, context.telemetry.min_coverage_ppm);
        seen[i].is_complete &= problem.empty();
    }
    return seen;
}

}  // namespace

void measure_idleness(const std::vector<DueJob*>& jobs, const CancelRules& rules, const CancelState& state,
                      CancelContext& context) {
    std::vector<WatchedJob> watched;
    for (const DueJob* due : jobs) {
        const Span span = span_for(due->job, due->stage, rules, state, context.now);
        for (const KeptJob& part : due->parts)
            watched.push_back({part.cluster(), part.number.value_or(0), "", part.gpus, span.seconds});
    }
    const std::vector<Idleness> by_prometheus = ask_about(watched, rules, context);
    const bool is_telemetry_fresh = context.now - context.read_at <= context.telemetry.max_gap_s;
    auto seen = by_prometheus.begin();
    for (DueJob* due : jobs) {
        const Lookback lookback = span_for(due->job, due->stage, rules, state, context.now).by_telemetry;
        due->is_measured = true;
        due->job.score = 0;
        for (KeptJob& part : due->parts) {
            const double idle = part.figures[lookback];
            due->is_measured &= part.number && ((idle >= 0 && is_telemetry_fresh) || seen->is_complete);
            part.score =
                std::clamp<std::int64_t>(part.gpus - seen->busy_gpus, 0, idle >= 0 ? nearest(idle) : part.gpus);
            due->job.score += part.score;
            ++seen;
        }
    }
}

}  // namespace sluice
