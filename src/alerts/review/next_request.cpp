#include "alerts/review/next_request.hpp"

#include "alerts/review/cause.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

// Slurm samples every 30 s by default. A job that ends sooner than this has shown only that it was short.
constexpr std::int64_t least_telling_s = 60;

}  // namespace

void NextRequest::Part::add(Maybe need, Maybe had, bool is_shown) {
    keep_max(most_, need ? need : had);
    is_shown_ |= is_shown && need;
    is_unknown_ |= !need && !had;
}

void NextRequest::add(const ReviewedJob& job, const EarlierAttempts& earlier) {
    if (!job.has_started() || job.row[col::doubt] > 0) return;
    const bool has_completed = job.state() == "COMPLETED";
    add_time(job, earlier.elapsed_s, has_completed);
    if (job.phase() != Phase::ended) return;
    add_memory(job, has_completed);
    if (earlier.node_memory_gib) node_memory_gib_.add(earlier.node_memory_gib, {}, false);
    add_processors(job, has_completed);
}

void NextRequest::add_processors(const ReviewedJob& job, bool has_completed) {
    const Row& row = job.row;
    const SuggestedRequest& fit = job.details.fit;
    if (row[col::elapsed_s] < least_telling_s) return;
    const bool is_shown = has_completed && row[col::elapsed_s] >= least_judged_s;
    nodes_.add(fit.nodes, row[col::nodes], is_shown && (fit.cores || fit.gpus));
    node_cores_.add(divided_up(fit.cores, fit.nodes), divided_up(row[col::cores], row[col::nodes]), is_shown);
    if (row[col::gpus] > 0) gpus_.add(fit.gpus, row[col::gpus], is_shown);
}

void NextRequest::add_memory(const ReviewedJob& job, bool has_completed) {
    const Maybe had_bytes = divided_up(job.row[col::memory_bytes], job.row[col::nodes]);
    const Maybe had_gib = divided_up(had_bytes, gibibyte);
    if (job.state() == "OUT_OF_MEMORY") return node_memory_gib_.double_up(had_gib);
    const Maybe need_gib = job.details.fit.node_memory_gib;
    if (job.row[col::elapsed_s] < least_telling_s && !need_gib) return;
    // The line counts in whole GiB, and would be more than a smaller job had.
    const bool is_shown = has_completed && job.row[col::elapsed_s] >= least_telling_s && had_bytes >= gibibyte;
    node_memory_gib_.add(need_gib, had_gib, is_shown);
}

void NextRequest::add_time(const ReviewedJob& job, std::int64_t earlier_s, bool has_completed) {
    const Maybe had = divided_up(job.row[col::time_limit_s], 60);
    const Maybe elapsed_s = job.row[col::elapsed_s];
    // More time would not have helped.
    if (find_diagnosis(job.details.diagnoses, Diagnosis::Kind::stalled)) return minutes_.add({}, had, false);
    SuggestedRequest fit = job.details.fit;
    if (job.state() == "TIMEOUT" && !fit.cuts_idle_end)
        return minutes_.double_up(had ? had : divided_up(elapsed_s, 60));
    // One that is still running may need all of its limit.
    if (job.phase() == Phase::ended && elapsed_s)
        fit.minutes = minutes_with_margin(fit.elapsed_s.value_or(*elapsed_s), job.row[col::time_limit_s]);
    fit.add_earlier_attempts(earlier_s);
    minutes_.add(fit.minutes, had, has_completed || job.state() == "TIMEOUT");
    cuts_idle_end_ |= fit.cuts_idle_end;
}

std::vector<std::string> NextRequest::sbatch_lines() const {
    const Maybe nodes = nodes_.value();
    const Maybe node_cores = node_cores_.value();
    const Maybe cores = nodes && node_cores ? Maybe{*nodes * *node_cores} : Maybe{};
    SuggestedRequest request{nodes, cores, gpus_.value(), node_memory_gib_.value(), minutes_.value()};
    request.cuts_idle_end = cuts_idle_end_;
    return request.sbatch_lines();
}

}  // namespace sluice
