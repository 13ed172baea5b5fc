// Slurm's lists of trackable resources, such as "cpu=2,gres/gpu:a100=2,gres/gpu=2,mem=8G,node=1".
#pragma once

#include <optional>
#include <string_view>

#include "base/numbers.hpp"

namespace sluice {

// From AllocTRES. A non-empty list without GPUs has 0 of them; an empty one says nothing.
struct Allocation {
    Maybe cores;
    Maybe nodes;
    Maybe gpus;
    Maybe memory_bytes;
    bool has_mig_slice = false;
    bool has_gpu_share = false;
};

// From a step's TRESUsageInTot. All but the CPU time are sums of each task's peak.
struct StepUse {
    Maybe cpu_ms;
    Maybe memory_bytes;
    Maybe gpu_memory_bytes;
    Maybe gpu_peak_ppm;

    // A step that ends before its first sample has nothing but energy=0, or a memory of 0.
    bool is_sampled() const { return memory_bytes ? memory_bytes > 0 || gpu_peak_ppm > 0 : cpu_ms || gpu_peak_ppm; }
};

std::optional<Allocation> parse_allocation(std::string_view tres);
std::optional<StepUse> parse_step_use(std::string_view tres);

// The one type of its GPUs, "mixed" if they have several or only some have one, or nothing.
std::string_view gpu_model_in(std::string_view tres);
Maybe energy_in(std::string_view tres);

// By a GPU type such as mi250 or amd_instinct_mi300x.
bool has_amd_gpus(std::string_view tres);

// The GPUs in AllocGRES, which Slurm had before 20.11: "gpu:2" or "gpu:v100:2".
std::int64_t gpus_in_gres(std::string_view gres);

// True for key=value pairs with no key twice.
bool is_tres_list(std::string_view tres);

}  // namespace sluice
