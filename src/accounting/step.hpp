// One step of a job, whatever form it was read from, and the one rule by which steps add up to their job's figures.
#pragma once

#include <algorithm>
#include <cstdint>

#include "model/job.hpp"
#include "model/tres.hpp"

namespace sluice {

// Figures are capped here as they are multiplied or added up. Only nonsense gets near it.
constexpr std::int64_t max_figure = std::int64_t{1} << 61;

inline std::int64_t capped_figure(Wide value) {
    return static_cast<std::int64_t>(std::min<Wide>(value, max_figure));
}

struct Step {
    Maybe number;  // of a step that srun started, unlike .batch and .extern
    StepUse use;
    Maybe total_cpu_ms;
    bool is_open = false;
    // A reader may leave these two unknown where they cannot count: the first unless the step `is_unsampled`, and the
    // second unless it `used_gpus`.
    Maybe elapsed_s;
    Maybe gpus;
    bool is_extern = false;
    bool has_uncounted_tasks = false;

    // The step that holds ssh sessions lasts for the whole job, and is empty as a rule.
    bool is_unsampled() const { return !use.is_sampled() && !is_extern; }
    bool used_gpus() const { return use.gpu_peak_ppm > 0; }
};

inline void add_step(const Step& step, Maybe job_gpus, Accounted& total) {
    const StepUse& use = step.use;
    ++total.steps;
    total.numbered_steps += step.number ? 1 : 0;
    keep_max(total.last_step_number, step.number);
    total.has_open_step |= step.is_open;
    total.has_uncounted_tasks |= step.has_uncounted_tasks;
    if (step.is_unsampled() && step.elapsed_s > 0) {
        total.unsampled_s += *step.elapsed_s;
        total.has_bare_step |= !use.memory_bytes;
    }

    Maybe& cpu_ms = total.steps_total_cpu_ms;
    cpu_ms = cpu_ms && step.total_cpu_ms ? Maybe{capped_figure(Wide{*cpu_ms} + *step.total_cpu_ms)} : Maybe{};
    if (use.cpu_ms) total.step_cpu_ms = capped_figure(Wide{total.step_cpu_ms.value_or(0)} + *use.cpu_ms);
    keep_max(total.memory_bytes, use.memory_bytes);
    keep_max(total.gpu_memory_bytes, use.gpu_memory_bytes);
    keep_max(total.gpu_peak_ppm, use.gpu_peak_ppm);
    if (step.used_gpus() && step.gpus && step.gpus < job_gpus)
        total.partial_steps_gpu_peak_ppm = capped_figure(Wide{total.partial_steps_gpu_peak_ppm} + *use.gpu_peak_ppm);
}

}  // namespace sluice
