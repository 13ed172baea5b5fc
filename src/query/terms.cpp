#include "query/terms.hpp"

namespace sluice {

Terms::Terms(Maybe counted_from) : is_cut_{counted_from.has_value()}, counted_s_{col::elapsed_s} {
    if (!counted_from) return;
    const Expr after_s = col::elapsed_s - (to_real(*counted_from) - col::start);
    counted_s_ = when(is_known(col::start), lesser(greater(after_s, 0), col::elapsed_s), col::elapsed_s);
}

ResourceUse Terms::use_of(Resource resource) const {
    const bool is_gpu = resource == Resource::gpu;
    const Col measured = is_gpu ? col::gpu_units : col::cpu_units;
    const Col used_ms = is_gpu ? col::gpu_used_ms : col::cpu_used_ms;
    const Expr is_bound = is_gpu ? is(col::gpu_source, Source::accounting) : 0;
    return {.units = is_gpu ? col::gpus : col::cores,
            .reason = is_gpu ? col::gpu_reason : col::cpu_reason,
            .measured_units = measured,
            .whole_used_ms = used_ms,
            .used_ms = counted(used_ms),
            .pct = to_tenths(used_ms / (10 * measured * col::elapsed_s)),
            .is_bound = is_bound,
            .is_multi_gpu_peak = is_bound && measured > 1};
}

ResourceUse Terms::final_use_of(Resource resource) const {
    const ResourceUse use = use_of(resource);
    const Expr counts = use.units > 0 && !col::is_still_open;
    return {.units = use.units,
            .reason = (use.units > 0) * when(col::is_still_open, static_cast<double>(Unmeasured::running), use.reason),
            .measured_units = counts * use.measured_units,
            .whole_used_ms = counts * use.whole_used_ms,
            .used_ms = counts * use.used_ms,
            .pct = counts * use.pct,
            .is_bound = counts && use.is_bound,
            .is_multi_gpu_peak = counts && use.is_multi_gpu_peak};
}

Expr unless(const Expr& condition, const Expr& reason) {
    return !condition * greater(reason, static_cast<double>(Unmeasured::no_data));
}

}  // namespace sluice
