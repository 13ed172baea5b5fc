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

ClippedTime::ClippedTime(const std::optional<Window>& window) {
    if (!window) return;
    const Expr start = when(is_known(col::start), col::start, col::end - col::elapsed_s);
    const Expr span_s = greater(lesser(col::end - start, to_real(max_elapsed_s)), col::elapsed_s);
    const auto done_at = [&](std::int64_t time) {
        return share_of(col::elapsed_s, lesser(greater(to_real(time) - start, 0), span_s), span_s);
    };
    from_s_ = done_at(window->start);
    to_s_ = done_at(window->end);
}

ClippedTime ClippedTime::in_part() const {
    ClippedTime part = *this;
    part.from_s_ = lesser(greater(part_from(), from_s_), to_s_);
    part.to_s_ = lesser(greater(part_to(), from_s_), to_s_);
    return part;
}

Expr ClippedTime::share(const Expr& whole) const {
    if (from_s_.constant()) return whole;
    return share_of(whole, to_s_, col::elapsed_s) - share_of(whole, from_s_, col::elapsed_s);
}

Expr was_interrupted() {
    return matches(col::state, [](std::string_view state) { return State{state}.allows_rerun(); });
}

Expr has_wait() {
    return is_known(col::eligible) && is_known(col::start) && col::start >= col::eligible;
}

Expr wait_s() {
    return col::start - col::eligible;
}

Expr unless(const Expr& condition, const Expr& reason) {
    return !condition * greater(reason, static_cast<double>(Unmeasured::no_data));
}

}  // namespace sluice
