#include "telemetry/exporter/metric_table.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

enum class Dimension : std::uint8_t { share, bytes, power, energy, time, number };

struct Unit {
    std::string_view name;
    Dimension dimension;
    double scale;
    bool may_be_percent = false;
};

constexpr auto known_units = std::to_array<Unit>({
    {"percent", Dimension::share, 1e4},
    {"ratio", Dimension::share, 1e6},
    {"ratio-or-percent", Dimension::share, 1e6, true},
    {"bytes", Dimension::bytes, 1},
    {"KiB", Dimension::bytes, 1 << 10},
    {"MiB", Dimension::bytes, 1 << 20},
    {"GiB", Dimension::bytes, 1 << 30},
    {"W", Dimension::power, 1e3},
    {"mW", Dimension::power, 1},
    {"J", Dimension::energy, 1e3},
    {"mJ", Dimension::energy, 1},
    {"s", Dimension::time, 1e3},
    {"ms", Dimension::time, 1},
    {"number", Dimension::number, 1},
});

struct Meaning {
    std::string_view name;
    Dimension dimension;
    std::int64_t most;
};

constexpr std::int64_t node_bytes = std::int64_t{1} << 50;

// In the order of Measure.
constexpr auto meanings = std::to_array<Meaning>({
    {"utilization", Dimension::share, 1'000'000},
    {"engine-activity", Dimension::share, 1'000'000},
    {"memory-used", Dimension::bytes, max_gpu_bytes},
    {"memory-used-and-reserved", Dimension::bytes, max_gpu_bytes},
    {"memory-free", Dimension::bytes, max_gpu_bytes},
    {"memory-reserved", Dimension::bytes, max_gpu_bytes},
    {"memory-total", Dimension::bytes, max_gpu_bytes},
    {"power", Dimension::power, 100'000'000},
    {"energy", Dimension::energy, 140'000'000'000'000},
    {"processes", Dimension::number, 1'000'000},
    {"process-memory", Dimension::bytes, max_gpu_bytes},
    {"gpu-index", Dimension::number, 1'000},
    {"gpu-job", Dimension::number, std::int64_t{1} << 32},
    {"power-limit", Dimension::power, 100'000'000},
    {"memory-share", Dimension::share, 1'000'000},
    {"sm-activity", Dimension::share, 1'000'000},
    {"tensor-activity", Dimension::share, 1'000'000},
    {"encoder-activity", Dimension::share, 1'000'000},
    {"decoder-activity", Dimension::share, 1'000'000},
    {"partition-activity", Dimension::share, 1'000'000},
    {"tile-memory-used", Dimension::bytes, max_gpu_bytes},
    {"tile-memory-total", Dimension::bytes, max_gpu_bytes},
    {"gpu-owner", Dimension::number, 1'000'000},
    {"gpu-error", Dimension::number, std::int64_t{1} << 32},
    {"cgroup-cpu-time", Dimension::time, std::int64_t{1} << 50},
    {"cgroup-cpus", Dimension::number, 1'000'000},
    {"cgroup-rss", Dimension::bytes, node_bytes},
    {"cgroup-shmem", Dimension::bytes, node_bytes},
    {"cgroup-limit", Dimension::bytes, node_bytes},
    {"cgroup-cache", Dimension::bytes, node_bytes},
    {"cgroup-user-time", Dimension::time, std::int64_t{1} << 49},
    {"cgroup-system-time", Dimension::time, std::int64_t{1} << 49},
    {"cgroup-error", Dimension::number, std::int64_t{1} << 32},
});
static_assert(meanings.size() == static_cast<std::size_t>(Measure::cgroup_error) + 1);

constexpr auto built_in = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"DCGM_FI_DEV_GPU_UTIL", "utilization:percent"},
    {"DCGM_FI_PROF_GR_ENGINE_ACTIVE", "engine-activity:ratio"},
    {"DCGM_FI_DEV_FB_USED", "memory-used:MiB"},
    {"DCGM_FI_DEV_FB_FREE", "memory-free:MiB"},
    {"DCGM_FI_DEV_FB_RESERVED", "memory-reserved:MiB"},
    {"DCGM_FI_DEV_FB_TOTAL", "memory-total:MiB"},
    {"DCGM_FI_DEV_POWER_USAGE", "power:W"},
    {"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "energy:mJ"},
    {"DCGM_FI_DEV_ENFORCED_POWER_LIMIT", "power-limit:W"},
    {"DCGM_FI_DEV_POWER_MGMT_LIMIT", "power-limit:W"},
    {"DCGM_FI_PROF_SM_ACTIVE", "sm-activity:ratio"},
    {"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", "tensor-activity:ratio"},
    {"DCGM_FI_DEV_ENC_UTIL", "encoder-activity:percent"},
    {"DCGM_FI_DEV_DEC_UTIL", "decoder-activity:percent"},

    // From dcgm-exporter 4.9. In DCGM 4.6, the first is another name for the figure in percent.
    {"DCGM_FI_DEV_GPU_UTIL_RATIO", "utilization:ratio-or-percent"},
    {"DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO", "engine-activity:ratio"},
    {"DCGM_FI_PROF_SM_UTIL_RATIO", "sm-activity:ratio"},
    {"DCGM_FI_PROF_TENSOR_UTIL_RATIO", "tensor-activity:ratio"},
    {"DCGM_FI_DEV_FB_USED_BYTES", "memory-used:bytes"},
    {"DCGM_FI_DEV_FB_FREE_BYTES", "memory-free:bytes"},
    {"DCGM_FI_DEV_FB_RESERVED_BYTES", "memory-reserved:bytes"},
    {"DCGM_FI_DEV_FB_CAPACITY_BYTES", "memory-total:bytes"},
    {"DCGM_FI_DEV_BOARD_POWER_WATTS", "power:W"},
    {"DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL", "energy:J"},

    {"nvidia_gpu_duty_cycle", "utilization:percent"},
    {"nvidia_gpu_graphics_util_percent", "engine-activity:ratio"},  // whatever its name says
    {"nvidia_gpu_memory_used_bytes", "memory-used-and-reserved:bytes"},
    {"nvidia_gpu_memory_total_bytes", "memory-total:bytes"},
    {"nvidia_gpu_power_usage_milliwatts", "power:mW"},
    {"nvidia_gpu_jobId", "gpu-job:number"},
    {"nvidia_gpu_sm_util_percent", "sm-activity:ratio"},
    {"nvidia_gpu_any_tensor_util_percent", "tensor-activity:ratio"},

    {"nvidia_smi_utilization_gpu_ratio", "utilization:ratio"},
    {"nvidia_smi_memory_used_bytes", "memory-used:bytes"},
    {"nvidia_smi_memory_free_bytes", "memory-free:bytes"},
    {"nvidia_smi_memory_reserved_bytes", "memory-reserved:bytes"},
    {"nvidia_smi_memory_total_bytes", "memory-total:bytes"},
    {"nvidia_smi_power_draw_watts", "power:W"},
    {"nvidia_smi_compute_apps", "processes:number"},
    {"nvidia_smi_compute_app_used_memory_bytes", "process-memory:bytes"},
    {"nvidia_smi_index", "gpu-index:number"},
    {"nvidia_smi_enforced_power_limit_watts", "power-limit:W"},
    {"nvidia_smi_power_limit_watts", "power-limit:W"},
    {"nvidia_smi_utilization_encoder_ratio", "encoder-activity:ratio"},
    {"nvidia_smi_utilization_decoder_ratio", "decoder-activity:ratio"},
    {"nvidia_smi_command_exit_code", "gpu-error:number"},
    {"nvidia_smi_nvml_return_code", "gpu-error:number"},
    {"nvidia_smi_energy_joules_total", "energy:J"},
    {"nvidia_smi_mig_graphics_activity_ratio", "engine-activity:ratio"},
    {"nvidia_smi_mig_sm_activity_ratio", "sm-activity:ratio"},
    {"nvidia_smi_mig_tensor_activity_ratio", "tensor-activity:ratio"},
    {"nvidia_smi_mig_memory_used_bytes", "memory-used:bytes"},
    {"nvidia_smi_mig_memory_free_bytes", "memory-free:bytes"},
    {"nvidia_smi_mig_memory_reserved_bytes", "memory-reserved:bytes"},
    {"nvidia_smi_mig_memory_total_bytes", "memory-total:bytes"},

    {"gpu_gfx_activity", "utilization:percent"},
    {"gpu_used_vram", "memory-used:MiB"},
    {"gpu_total_vram", "memory-total:MiB"},
    {"gpu_power_usage", "power:W"},
    {"gpu_gfx_busy_instantaneous", "partition-activity:percent"},
    {"gpu_prof_sm_active", "sm-activity:percent"},
    {"gpu_prof_tensor_active_percent", "tensor-activity:percent"},
    {"amd_gpu_gfx_activity", "utilization:percent"},
    {"amd_gpu_used_vram", "memory-used:MiB"},
    {"amd_gpu_total_vram", "memory-total:MiB"},
    {"amd_gpu_power_usage", "power:W"},
    {"amd_gpu_gfx_busy_instantaneous", "partition-activity:percent"},
    {"amd_gpu_prof_sm_active", "sm-activity:percent"},
    {"amd_gpu_prof_tensor_active_percent", "tensor-activity:percent"},

    // Omnistat's rmsjob_info is left out: it names one job for the whole node, whichever GPUs that job has.
    {"rocm_utilization_percentage", "utilization:percent"},
    {"rocm_vram_used_percentage", "memory-share:percent"},
    {"rocm_vram_total_bytes", "memory-total:bytes"},
    {"rocm_average_socket_power_watts", "power:W"},
    {"rocm_average_decoder_utilization_percentage", "decoder-activity:percent"},

    // Intel's XPU Manager, and its successor xpumd.
    {"xpum_engine_ratio", "utilization:ratio"},
    {"xpum_memory_used_bytes", "memory-used:bytes"},
    {"xpum_power_watts", "power:W"},
    {"hw_gpu_utilization_ratio", "utilization:ratio"},
    {"hw_memory_usage_bytes", "tile-memory-used:bytes"},
    {"hw_memory_size_bytes", "tile-memory-total:bytes"},
    {"hw_power_watts", "power:W"},

    {"ceems_compute_unit_gpu_index_flag", "gpu-owner:number"},
    {"ceems_compute_unit_cpu_user_seconds_total", "cgroup-user-time:s"},
    {"ceems_compute_unit_cpu_system_seconds_total", "cgroup-system-time:s"},
    {"ceems_compute_unit_cpus", "cgroup-cpus:number"},
    {"ceems_compute_unit_memory_rss_bytes", "cgroup-rss:bytes"},
    {"ceems_compute_unit_memory_total_bytes", "cgroup-limit:bytes"},

    {"cgroup_cpu_total_seconds", "cgroup-cpu-time:s"},
    {"cgroup_cpus", "cgroup-cpus:number"},
    {"cgroup_memory_rss_bytes", "cgroup-rss:bytes"},
    {"cgroup_memory_shmem_bytes", "cgroup-shmem:bytes"},
    {"cgroup_memory_total_bytes", "cgroup-limit:bytes"},
    {"cgroup_memory_cache_bytes", "cgroup-cache:bytes"},
    {"cgroup_exporter_collect_error", "cgroup-error:number"},
});

Metric parse_metric(std::string_view name, std::string_view text, std::string_view origin) {
    const std::string_view measure = trim(take_until(text, ':'));
    const auto* meaning = std::find_if(meanings.begin(), meanings.end(),
                                       [&](const Meaning& each) { return folded(each.name) == folded(measure); });
    std::vector<std::string_view> choices;
    if (meaning == meanings.end()) {
        for (const Meaning& each : meanings) choices.push_back(each.name);
        fail_usage("{}: {} is given the measure {}; use ignore, or MEASURE:UNIT with one of {}", origin, name,
                   excerpt(measure), join(choices, ", "));
    }
    for (const Unit& unit : known_units) {
        if (unit.dimension != meaning->dimension) continue;
        if (equal_ignoring_case(unit.name, trim(text))) {
            return {static_cast<Measure>(meaning - meanings.begin()), unit.scale, static_cast<double>(meaning->most),
                    unit.may_be_percent};
        }
        choices.push_back(unit.name);
    }
    fail_usage("{}: {} needs {}:UNIT, where the unit is {}", origin, name, meaning->name, join(choices, " or "));
}

}  // namespace

std::int64_t most_of(Measure measure) {
    return meanings[static_cast<std::size_t>(measure)].most;
}

MetricTable::MetricTable(const MetricChanges& changes, std::string_view origin) {
    for (const auto& [name, text] : built_in) metrics_.emplace(name, parse_metric(name, text, origin));
    for (const auto& [name, text] : changes) {
        const auto in_name = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == ':'; };
        if (name.empty() || !std::all_of(name.begin(), name.end(), in_name)) {
            fail_usage("{}: {} is not a metric's name; give it without labels", origin, excerpt(name));
        }
        metrics_.erase(name);
        if (!equal_ignoring_case(trim(text), "ignore")) metrics_.emplace(name, parse_metric(name, text, origin));
    }
}

}  // namespace sluice
