#include "alerts/tags.hpp"

#include "base/text.hpp"

namespace sluice {
namespace {

struct TagGroup {
    std::string_view flag_start;
    std::string_view tags;
    std::string_view with_key = {};
    std::string_view without_key = {};
};

constexpr TagGroup tag_groups[] = {
    {"", "CLUSTER,DAYS,PARTITIONS,TABLE"},
    {"zero-", "NUM-JOBS,JOBID,JOBSTATS,SBATCH-FIT"},
    {"zero-util-gpu-hours", "GPU-HOURS"},
    {"low-", "EFFICIENCY,TARGET,RANK,JOBID,JOBSTATS,SBATCH-FIT"},
    {"low-gpu-", "GPU-MEM-PCT", "gpu_mem_eff_pct"},
    {"too-", "NUM-JOBS,JOBID,JOBSTATS,SBATCH-FIT,NAME,TARGET,CORES,GPUS"},
    {"too-much-cpu-mem-per-gpu", "MEMORY,MEM-PER-GPU,SBATCH-MEM"},
    {"gpu-model-too-powerful", "NUM-JOBS,JOBID,JOBSTATS,SBATCH-FIT,TARGET,GPU-UTIL"},
    {"gpu-model-too-powerful", "NUM-GPUS", "num_gpus"},
    {"gpu-model-too-powerful", "CORES-PER-GPU", "num_cores_per_gpu"},
    {"gpu-model-too-powerful", "GPU-MEM", "gpu_mem_usage_max"},
    {"gpu-model-too-powerful", "CPU-MEM", "cpu_mem_usage_per_gpu"},
    {"multinode-", "NUM-JOBS,JOBID,JOBSTATS,SBATCH-FIT"},
    {"multinode-gpu-", "GPUS-PER-NODE,SBATCH-NODES"},
    {"multinode-cpu-", "CPN,MPN,NUM-CORES,SBATCH,SBATCH-NODES", "", "cores_per_node_thres"},
    {"excessive-time-", "SBATCH-FIT,CASE,MODE-UPPER,AVERAGE,NUM-JOBS,NUM-JOBS-DISPLAY,UNUSED-HOURS"},
    {"excess-cpu-memory", "NUM-JOBS,JOBID,JOBSTATS,SBATCH-FIT,CASE,UNUSED,PERCENT"},
    {"excess-cpu-memory", "NUM-WASTED-NODES", "mem_per_node"},
    {"serial-allocating-multiple", "NUM-JOBS,JOBID,JOBSTATS,SBATCH-FIT,CASE,CPU-HOURS"},
    {"serial-allocating-multiple", "NUM-NODES", "cores_per_node"},
    {"orphaned-gpu-memory", "JOBID"},
    {"idle-gpu-sessions", "COMMANDS"},
    {"lost-work", "NUM-JOBS,JOBID,JOBSTATS,SBATCH-FIT,CASE,CPU-HOURS,GPU-HOURS,SAVABLE-HOURS"},
    {"silent-multinode", "NUM-JOBS,JOBID,JOBSTATS,SBATCH-FIT"},
    {"waste-summary", "COST"},
};

}  // namespace

std::vector<std::string> tags_of(const AlertSection& order) {
    std::vector<std::string> tags;
    for (const TagGroup& group : tag_groups) {
        if (!order.flag.starts_with(group.flag_start) || order.section.has(group.without_key)) continue;
        if (!group.with_key.empty() && !order.section.has(group.with_key)) continue;
        for (std::string& tag : comma_list(group.tags)) tags.push_back(std::move(tag));
    }
    return tags;
}

}  // namespace sluice
