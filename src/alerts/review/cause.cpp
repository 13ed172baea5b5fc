#include "alerts/review/cause.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/zone.hpp"
#include "model/quantities.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

constexpr std::int64_t low_gpu_ppm = 30 * percent_ppm;
constexpr std::int64_t starved_gpu_ppm = 60 * percent_ppm;
constexpr std::int64_t low_cpu_ppm = 50 * percent_ppm;
constexpr std::int64_t nearly_full_ppm = 90 * percent_ppm;
constexpr std::int64_t tight_memory_ppm = 95 * percent_ppm;
// So many may wait for a GPU without being waste.
constexpr std::int64_t spare_cores_per_gpu = 4;
// A request is far too high from this many times the need, and this much above it.
constexpr std::int64_t excess_factor = 4;
constexpr std::int64_t excess_bytes = 4 * gibibyte;
constexpr std::int64_t excess_s = 2 * hour_s;

Cause ending_of(const ReviewedJob& job) {
    if (job.phase() == Phase::pending) return Cause::pending;
    if (job.phase() == Phase::running) return Cause::running;
    const std::string_view state = job.state();
    if (state == "COMPLETED" || state.empty()) return Cause::none;
    if (state == "OUT_OF_MEMORY") return Cause::out_of_memory;
    if (state == "TIMEOUT") return Cause::timeout;
    if (state == "FAILED") return Cause::failed;
    if (state == "NODE_FAIL" || state == "BOOT_FAIL") return Cause::node_failure;
    if (state == "PREEMPTED" || state == "REQUEUED") return Cause::interrupted;
    return state == "CANCELLED" ? Cause::cancelled : Cause::other_ending;
}

// For a step that a signal ended, accounting can miss the CPU time of child processes.
Maybe believed_cpu_ppm(const ReviewedJob& job) {
    const bool may_miss_work = job.row.source(col::cpu_source) == Source::accounting && ending_of(job) != Cause::none;
    return may_miss_work ? Maybe{} : job.cpu_ppm();
}

// Slurm's peak for several GPUs may be that of only one.
Maybe believed_gpu_ppm(const ReviewedJob& job) {
    const bool is_doubtful = job.gpu_is_upper_bound() && job.row[col::gpus] > 1 && !job.details.trusts_gpu_peaks;
    return is_doubtful ? Maybe{} : job.gpu_ppm();
}

double busy_cores(const ReviewedJob& job) {
    return ratio(Wide{*job.cpu_ppm()} * *job.row[col::whole_cores], full_ppm);
}

Cause gpu_waste_of(const ReviewedJob& job) {
    if (!job.details.diagnoses.empty()) return cause_for(job.details.diagnoses.front().kind);
    const Maybe ppm = believed_gpu_ppm(job);
    if (!ppm) return Cause::none;
    const Maybe working = job.details.fit.gpus;
    if (working == 0) return Cause::idle_gpus;
    if (working && working < job.row[col::gpus]) return Cause::some_idle_gpus;
    // Means alone cannot tell whether both were so at the same time, which a profile does.
    if (job.details.plot.empty() && ppm < starved_gpu_ppm && believed_cpu_ppm(job) >= nearly_full_ppm)
        return Cause::starved_gpus;
    return ppm < low_gpu_ppm ? Cause::low_gpu : Cause::none;
}

Cause cpu_waste_of(const ReviewedJob& job) {
    const Row& row = job.row;
    const Maybe ppm = believed_cpu_ppm(job);
    if (!ppm) return Cause::none;
    if (row[col::idle_nodes] > 0 && row[col::nodes])
        return row[col::idle_nodes] >= row[col::nodes] ? Cause::no_cpu : Cause::idle_nodes;
    const std::int64_t cores = *row[col::whole_cores];
    if (cores <= spare_cores_per_gpu * row[col::gpus].value_or(0)) return Cause::none;
    if (cores > 1 && busy_cores(job) <= 1.05) return Cause::one_core;
    return ppm < low_cpu_ppm ? Cause::low_cpu : Cause::none;
}

// Only a job that completed shows what it needed.
Cause request_fault_of(const ReviewedJob& job, const EarlierAttempts& earlier) {
    const Row& row = job.row;
    if (job.fullest_memory_ppm() >= tight_memory_ppm) return Cause::tight_memory;
    if (const Maybe need_gib = job.details.fit.node_memory_gib; need_gib && row[col::memory_bytes]) {
        const Wide need = Wide{*std::max(need_gib, earlier.node_memory_gib)} * gibibyte * *row[col::nodes];
        const Wide had = *row[col::memory_bytes];
        if (had >= excess_factor * need && had - need >= excess_bytes) return Cause::excess_memory;
    }
    const std::int64_t elapsed_s = *row[col::elapsed_s] + earlier.elapsed_s;
    const bool is_excessive = row[col::time_limit_s] >= std::max(excess_factor * elapsed_s, elapsed_s + excess_s);
    return is_excessive ? Cause::excess_time : Cause::none;
}

Cause waste_of(const ReviewedJob& job) {
    if (job.phase() != Phase::ended || job.row[col::elapsed_s] < least_judged_s || job.row[col::doubt] > 0)
        return Cause::none;
    const Cause of_gpus = gpu_waste_of(job);
    return of_gpus != Cause::none ? of_gpus : cpu_waste_of(job);
}

std::string gpu_share_clause(const ReviewedJob& job) {
    return fmt::format("its {} busy {} {:.0f}% of the time", job.row[col::gpus] == 1 ? "GPU was" : "GPUs were",
                       job.gpu_is_upper_bound() ? "at most" : "only", ratio(*job.gpu_ppm(), percent_ppm));
}

std::string waste_clause(const ReviewedJob& job, Cause cause) {
    if (!job.details.diagnoses.empty()) return job.details.diagnoses.front().clause();
    const Row& row = job.row;
    const std::int64_t gpus = row[col::gpus].value_or(0);
    const std::int64_t cores = row[col::whole_cores].value_or(0);
    switch (cause) {
        case Cause::idle_gpus:
            return gpus == 1 ? "its GPU did no work" : fmt::format("none of its {} GPUs did any work", gpus);
        case Cause::some_idle_gpus:
            return fmt::format("{} of its {} GPUs did no work", gpus - *job.details.fit.gpus, gpus);
        case Cause::starved_gpus:
            return gpu_share_clause(job) + " while its cores were full, so more cores may make it faster";
        case Cause::low_gpu: return gpu_share_clause(job);
        case Cause::no_cpu: return "it used no CPU time";
        case Cause::idle_nodes:
            return fmt::format("{} of its {} nodes did no work", *row[col::idle_nodes], *row[col::nodes]);
        case Cause::one_core: return fmt::format("it did no more work than one of its {} cores can do", cores);
        default:
            return fmt::format("its {} busy only {:.0f}% of the time", cores == 1 ? "core was" : "cores were",
                               ratio(*job.cpu_ppm(), percent_ppm));
    }
}

std::string failure_clause(const Row& row) {
    if (row[col::exit_signal] > 0) return fmt::format("it was ended by signal {}", *row[col::exit_signal]);
    return row[col::exit_code] > 0 ? fmt::format("it failed with exit code {}", *row[col::exit_code]) : "it failed";
}

std::string ending_clause(const ReviewedJob& job, Cause cause) {
    const Row& row = job.row;
    switch (cause) {
        case Cause::pending:
            return row[col::never_eligible] == 1 ? "it cannot start yet: it is held, or waits for another job or a time"
                                                 : "it is waiting in the queue";
        case Cause::running:
            if (row.reason(col::doubt) == Unmeasured::runaway)
                return "accounting has it running far past its limit, so its end was probably never recorded";
            if (!job.details.diagnoses.empty()) return "it is still running; " + waste_clause(job, cause);
            return job.state() == "SUSPENDED" ? "it is suspended" : "it is still running, so it is too early to judge";
        case Cause::out_of_memory: return "it ran out of memory, and how much it really needs is unknown";
        case Cause::timeout:
            return job.details.fit.cuts_idle_end ? "it ran out of time"
                                                 : "it ran out of time, and how long it really needs is unknown";
        case Cause::failed: return failure_clause(row);
        case Cause::node_failure: return "one of its nodes failed, so it may well work if you submit it again";
        case Cause::interrupted:
            return job.state() == "PREEMPTED" ? "it was stopped to make room for another job"
                                              : "it was stopped and put back in the queue";
        case Cause::cancelled: return job.has_started() ? "it was cancelled" : "it was cancelled before it started";
        default:
            return job.state() == "DEADLINE" ? "it could not finish before its deadline"
                                             : fmt::format("it ended as {}", printable(job.state()));
    }
}

std::string completed_clause(const ReviewedJob& job, const EarlierAttempts& earlier, Cause cause) {
    const Row& row = job.row;
    switch (cause) {
        case Cause::tight_memory:
            return fmt::format("it completed, but came near its memory limit{}",
                               row[col::memory_is_upper_bound] == 1 ? ", unless much of that was file cache"
                                                                    : ", so a larger input may not fit");
        case Cause::excess_memory:
            return fmt::format("it asked for {} of memory and used only {}", bytes_text(*row[col::memory_bytes]),
                               bytes_text(*job.memory_used_bytes()));
        case Cause::excess_time:
            return fmt::format("it asked for {} and took only {}{}; a shorter limit often starts sooner",
                               duration_text(*row[col::time_limit_s]),
                               duration_text(*row[col::elapsed_s] + earlier.elapsed_s),
                               earlier.elapsed_s > 0 ? " in all its attempts" : "");
        case Cause::too_short: return "it completed, and was too short for its use to be judged";
        case Cause::unmeasured:
            return fmt::format("it completed, but its {} use is unknown, because {}",
                               row[col::gpus] > 0 ? "GPU" : "CPU", text_of(job.unmeasured_reason()).cause);
        case Cause::none:
            return row[col::gpus]
                       ? "nothing went wrong"
                       : "nothing went wrong with its cores or memory, but the input does not say if it had GPUs";
        default: return waste_clause(job, cause);
    }
}

}  // namespace

Cause cause_of(const ReviewedJob& job, const EarlierAttempts& earlier) {
    if (const Cause ending = ending_of(job); ending != Cause::none) return ending;
    if (!job.row[col::elapsed_s] || job.row[col::doubt] > 0) return Cause::unmeasured;
    if (job.row[col::elapsed_s] < least_judged_s) return Cause::too_short;
    if (const Cause waste = waste_of(job); waste != Cause::none) return waste;
    if (const Cause fault = request_fault_of(job, earlier); fault != Cause::none) return fault;
    return job.row.reason(col::unmeasured_reason) != Unmeasured::none ? Cause::unmeasured : Cause::none;
}

std::string sentence_on(const ReviewedJob& job, const EarlierAttempts& earlier) {
    const Cause cause = cause_of(job, earlier);
    const bool has_completed = cause > Cause::other_ending;
    std::string text = has_completed ? completed_clause(job, earlier, cause) : ending_clause(job, cause);
    if (const Cause waste = waste_of(job); !has_completed && waste != Cause::none)
        text += "; until then " + waste_clause(job, waste);
    return as_sentence(std::move(text));
}

}  // namespace sluice
