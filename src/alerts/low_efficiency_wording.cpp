#include "alerts/low_efficiency_wording.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "alerts/wording.hpp"
#include "base/text.hpp"

namespace sluice {

std::string rank_phrase(std::int64_t rank) {
    if (rank == 1) return "the most";
    const std::int64_t last = rank % 100 / 10 == 1 ? 0 : rank % 10;
    return fmt::format("the {}{} most", rank, last == 1 ? "st" : last == 2 ? "nd" : last == 3 ? "rd" : "th");
}

std::vector<Column> efficiency_columns(bool is_gpu, bool is_older) {
    using enum Column::Kind;
    const auto named = [&](const std::string& header) { return is_older ? lower(header) : header; };
    const Column::Kind place = is_older ? text : hidden;
    return {{"rank", is_older ? "" : "Rank", is_older ? position : integer},
            {"user", named("User")},
            {"cluster", "cluster", place},
            {"partitions", "partition", place},
            {is_gpu ? "gpu_hours" : "cpu_hours", named(is_gpu ? "GPU-Hours" : "CPU-Hours"), integer},
            {"proportion_pct", named("Proportion(%)"), integer},
            {"efficiency_pct", named("Eff(%)"), integer},
            {"efficiency_is_upper_bound", "", hidden},
            {"jobs", named("Jobs"), integer},
            {"interactive_jobs", named("Interactive"), integer},
            {"mean_cores", named("Cores"), real},
            {"coverage", named("Coverage"), real},
            {"flagged", "", hidden},
            {"emails", "Emails"}};
}

Remark efficiency_remark(bool is_gpu, const Section& section) {
    const auto fact = [is_gpu, target = section.text("eff_target_pct")](const JobRefs& jobs) {
        const std::string share = share_text(sum_over(jobs, figure(0)), sum_over(jobs, figure(1)));
        const bool is_bound = most_over(jobs, figure(2)) > 0 && is_digit(share.front());
        return fmt::format("the {} were busy {}{} of the time, and we aim for {}%", is_gpu ? "GPUs" : "cores",
                           is_bound ? "at most " : "", share, target);
    };
    return {.topic = is_gpu ? Remark::Topic::gpus : Remark::Topic::cores,
            .vagueness = 3,
            .change = is_gpu ? "keep the GPUs busier" : "ask for fewer cores",
            .advice = is_gpu ? "A GPU often waits for its data. Try larger batches or faster loading, and prepare "
                               "input in a job without GPUs."
                             : "If the program should use them all, start it with srun for MPI, or set "
                               "OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK for threads.",
            .fact = fact,
            .hours = [](const KeptJob& job) { return std::max(0.0, job.figures[1] - job.figures[0]) / 3'600'000; },
            .applies =
                [target = section.number("eff_target_pct")](const JobRefs& jobs) {
                    return 100 * sum_over(jobs, figure(0)) < (target.value_or(100) - 0.5) * sum_over(jobs, figure(1));
                }};
}

}  // namespace sluice
