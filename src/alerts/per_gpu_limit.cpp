#include "alerts/per_gpu_limit.hpp"

#include <cstdint>

#include "model/quantities.hpp"
#include "model/rounding.hpp"

namespace sluice {

void keep_within(const PerGpuLimit& limit, const KeptJob& job, SuggestedRequest& request) {
    // What the request leaves out stays as the job had it.
    const auto is_above = [&](std::optional<double> most, Maybe on_each_node, double had) {
        const std::int64_t nodes = request.nodes.value_or(job.nodes);
        const std::int64_t gpus = request.gpus.value_or(job.gpus);
        const double total = on_each_node ? to_real(Wide{*on_each_node} * nodes) : had * ratio(nodes, job.nodes);
        return most && gpus > 0 && total > *most * to_real(gpus);
    };
    const auto has_too_many_cores = [&] {
        return is_above(limit.cores, divided_up(request.cores, request.nodes), to_real(job.cores));
    };
    const auto has_too_much_memory = [&] {
        return is_above(limit.memory_gib, request.node_memory_gib, ratio(job.memory_bytes.value_or(0), gibibyte));
    };
    if (request.gpus && request.gpus < job.gpus && (has_too_many_cores() || has_too_much_memory())) {
        request.gpus.reset();
        // All of its GPUs may not fit on fewer nodes.
        if (request.nodes != job.nodes) request.nodes = request.cores = Maybe{};
    }
    if (has_too_many_cores()) request.cores.reset();
    if (has_too_much_memory()) request.node_memory_gib.reset();
}

}  // namespace sluice
