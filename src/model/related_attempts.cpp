#include "model/related_attempts.hpp"

#include <algorithm>

namespace sluice {

void RelatedAttempts::add(const MeasuredJob& run, bool trust_multi_gpu_peaks) {
    constexpr std::int64_t telling_s = 60;
    const Job& record = run.record();
    if (!record.ran()) return;
    Number number{record.id.number, std::string{record.cluster}};
    if (record.may_have_rerun())
        cut_attempts_[number].push_back(
            {std::string{record.user}, record.id.index, record.start.value_or(0), *record.elapsed_s});
    if (record.id.kind != JobId::Kind::array_task) return;
    const bool was_stopped = record.state.name == "OUT_OF_MEMORY" || record.state.name == "TIMEOUT";
    SuggestedRequest fit = SuggestedRequest::of(run, trust_multi_gpu_peaks);
    // A task that failed at once tells nothing, but an unknown figure of any other may be the largest.
    if (record.elapsed_s < telling_s && !was_stopped && !fit.node_memory_gib) return;
    if (!fit.minutes && !was_stopped && record.state.phase == Phase::ended)
        fit.minutes = minutes_with_margin(*fit.elapsed_s, record.time_limit_s);
    if (record.may_have_rerun()) fit.elapsed_s = 0;
    add_task(std::move(number), fit);
}

void RelatedAttempts::add_task(Number array, const SuggestedRequest& fit) {
    SuggestedRequest& all = arrays_.try_emplace(std::move(array), fit).first->second;
    for (Maybe SuggestedRequest::*part :
         {&SuggestedRequest::nodes, &SuggestedRequest::cores, &SuggestedRequest::gpus,
          &SuggestedRequest::node_memory_gib, &SuggestedRequest::minutes, &SuggestedRequest::memory_used_bytes,
          &SuggestedRequest::elapsed_s, &SuggestedRequest::time_limit_s})
        all.*part = all.*part && fit.*part ? std::max(all.*part, fit.*part) : Maybe{};
    all.adds_steps |= fit.adds_steps;
    all.cuts_idle_end |= fit.cuts_idle_end;
}

void RelatedAttempts::merge(RelatedAttempts&& other) {
    for (const auto& [array, fit] : other.arrays_) add_task(array, fit);
    for (const auto& [number, runs] : other.cut_attempts_) {
        std::vector<CutAttempt>& own = cut_attempts_[number];
        own.insert(own.end(), runs.begin(), runs.end());
    }
}

// For an array, that of the task which was cut short for longest.
std::int64_t RelatedAttempts::earlier_s_of(const KeptJob& job) const {
    const auto found = cut_attempts_.find({job.order.number, job.cluster()});
    if (found == cut_attempts_.end()) return 0;
    std::map<std::int64_t, std::int64_t> by_index;
    std::int64_t most_s = 0;
    for (const CutAttempt& run : found->second) {
        if (run.user == job.user && (job.is_task() || (run.index == job.order.index && run.start < job.start)))
            most_s = std::max(most_s, by_index[run.index] += run.elapsed_s);
    }
    return most_s;
}

SuggestedRequest RelatedAttempts::fit_of(const KeptJob& job) const {
    const auto array = job.is_task() ? arrays_.find({job.order.number, job.cluster()}) : arrays_.end();
    SuggestedRequest fit = array != arrays_.end() ? array->second
                           : job.fit.empty()      ? SuggestedRequest{}
                                                  : job.fit.front();
    fit.add_earlier_attempts(earlier_s_of(job));
    return fit;
}

}  // namespace sluice
