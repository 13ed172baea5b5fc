#include "model/review.hpp"

#include <algorithm>
#include "base/text.hpp"

namespace sluice {
namespace {

// In the order of the enumeration.
constexpr std::array<CauseText, static_cast<std::size_t>(Cause::none) + 1> cause_texts{{
    {"pending", "still waiting"},
    {"running", "still running"},
    {"out_of_memory", "ran out of memory"},
    {"timeout", "ran out of time"},
    {"failed", "failed"},
    {"node_failure", "lost a node"},
    {"interrupted", "got interrupted"},
    {"cancelled", "got cancelled"},
    {"other_ending", "did not complete"},
    {"idle_gpus", "used no GPU"},
    {"idle_start", "left GPUs idle at the start"},
    {"idle_end", "left GPUs idle at the end"},
    {"some_idle_gpus", "left some GPUs idle"},
    {"starved_gpus", "had full cores and slack GPUs"},
    {"low_sm", "had little SM activity"},
    {"stalled", "stalled"},
    {"low_gpu", "used little GPU time"},
    {"no_cpu", "used no CPU time"},
    {"idle_nodes", "left some nodes idle"},
    {"one_core", "used one core at most"},
    {"low_cpu", "used little CPU time"},
    {"tight_memory", "came near the memory limit"},
    {"excess_memory", "asked for too much memory"},
    {"excess_time", "asked for too much time"},
    {"too_short", "ended too soon to judge"},
    {"unmeasured", "went unmeasured"},
    {"none", "went well"},
}};

}  // namespace

const CauseText& text_of(Cause cause) {
    return cause_texts.at(static_cast<std::size_t>(cause));
}

Cause cause_for(Diagnosis::Kind kind) {
    constexpr std::array causes{Cause::idle_start,   Cause::idle_end, Cause::some_idle_gpus,
                                Cause::starved_gpus, Cause::low_sm,   Cause::stalled};
    return causes.at(static_cast<std::size_t>(kind));
}

std::int64_t tasks_in_range(std::string_view id) {
    take_until(id, '[');
    std::int64_t tasks = 0;
    for (std::string_view list = id.substr(0, id.find_first_of("%]")); !list.empty();) {
        std::string_view item = take_until(list, ',');
        std::string_view span = take_until(item, ':');
        const Maybe first = parse_digits(take_until(span, '-'));
        const Maybe last = span.empty() ? first : parse_digits(span);
        const Maybe step = item.empty() ? 1 : parse_digits(item);
        if (first && last >= first && last <= max_count && step > 0) tasks += (*last - *first) / *step + 1;
    }
    return std::max<std::int64_t>(1, tasks);
}

Maybe ppm_of(Maybe part, Maybe whole) {
    return part && whole > 0 ? Maybe{saturated(Wide{*part} * full_ppm / *whole)} : Maybe{};
}

Maybe ReviewedJob::slurm_number() const {
    return row[col::raw_id] || kind() != JobId::Kind::plain ? row[col::raw_id] : row[col::job_number];
}

// A job that was cancelled while it waited may have a Start, which equals its End.
bool ReviewedJob::has_started() const {
    if (phase() == Phase::pending) return false;
    const std::string_view nodes = row.text(col::node_list);
    return row[col::elapsed_s] > 0 || phase() == Phase::running || state() == "COMPLETED" ||
           (!nodes.empty() && nodes != "None assigned");
}

Maybe ReviewedJob::wait_s() const {
    const Maybe since = row[col::eligible] ? row[col::eligible] : row[col::submit];
    if (!has_started() || !since || !row[col::start]) return std::nullopt;
    return std::max<std::int64_t>(0, *row[col::start] - *since);
}

Maybe ReviewedJob::cpu_ppm() const {
    return row.reason(col::cpu_reason) == Unmeasured::none ? row[col::cpu_efficiency] : Maybe{};
}

Maybe ReviewedJob::memory_used_bytes() const {
    return details.memory_reason == Unmeasured::none ? row[col::memory_used_bytes] : Maybe{};
}

Maybe ReviewedJob::fullest_memory_ppm() const {
    if (!memory_used_bytes()) return std::nullopt;
    Maybe fullest = ppm_of(memory_used_bytes(), row[col::memory_bytes]);
    for (const Bar& bar : details.bars) {
        if (!bar.gpu) keep_max(fullest, ppm_of(bar.used_bytes, bar.total_bytes));
    }
    return fullest;
}

Maybe ReviewedJob::gpu_ppm() const {
    if (row[col::gpu_utilization] || !gpu_is_upper_bound()) return row[col::gpu_utilization];
    return ppm_of(row[col::gpu_used_ms], *row[col::gpu_units] * *row[col::elapsed_s] * 1000);
}

}  // namespace sluice
