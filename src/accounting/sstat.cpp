#include "accounting/sstat.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "accounting/slurm_command.hpp"
#include "accounting/step.hpp"
#include "base/text.hpp"
#include "model/quantities.hpp"
#include "model/tres.hpp"

namespace sluice {

LiveUses parse_sstat(std::string_view text) {
    LiveUses uses;
    while (!text.empty()) {
        std::string_view line = take_line(text);
        std::string_view step = take_until(line, '|');
        const Maybe number = parse_digits(take_until(step, '.'));
        const Maybe task_peak = parse_size_bytes(take_until(line, '|'), 1);
        const std::optional<StepUse> now = parse_step_use(line);
        if (!number || !now || !now->is_sampled()) continue;
        LiveUse& use = uses[*number];
        if (now->cpu_ms) use.cpu_ms = capped_figure(Wide{use.cpu_ms.value_or(0)} + *now->cpu_ms);
        // While a step runs, its total is of this moment, and only MaxRSS remembers a peak.
        keep_max(use.memory_bytes, std::max(task_peak, now->memory_bytes));
    }
    return uses;
}

LiveUses ask_sstat(const std::set<std::int64_t>& numbers, const Tick& tick) {
    constexpr std::int64_t timeout_s = 20;
    constexpr std::size_t most_bytes = std::size_t{16} << 20;
    const Command command =
        slurm_command({"sstat", "--allsteps", "--noheader", "--parsable2", "--noconvert",
                       "--format=JobID,MaxRSS,TRESUsageInTot", fmt::format("--jobs={}", fmt::join(numbers, ","))},
                      timeout_s);
    return parse_sstat(run_command(command, tick).output.first_bytes(most_bytes));
}

}  // namespace sluice
