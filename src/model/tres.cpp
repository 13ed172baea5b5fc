#include "model/tres.hpp"

#include <algorithm>
#include <array>

#include "model/job.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

// Calls `take(key, value)` for each pair. False if one is malformed or `take` refuses it.
template <class Take>
bool for_each_pair(std::string_view tres, Take take) {
    const char* at = tres.data();
    const char* const end = at + tres.size();
    while (at != end) {
        const char* const key = at;
        while (at != end && *at != '=' && *at != ',') ++at;
        if (at == key || at == end || *at == ',') return false;
        const char* const value = ++at;
        while (at != end && *at != ',') ++at;
        if (!take(std::string_view{key, value - 1}, std::string_view{value, at})) return false;
        if (at != end && ++at == end) return false;
    }
    return true;
}

bool is(std::string_view key, std::string_view name) {
    return key == name || equal_ignoring_case(key, name);
}

bool is_under(std::string_view key, std::string_view prefix) {
    return is(key.substr(0, prefix.size()), prefix);
}

// MIG profiles are named like 1g.10gb or a100_3g.20gb.
bool is_mig_type(std::string_view type) {
    for (std::size_t i = 1; i + 2 < type.size(); ++i) {
        if (type[i + 1] == '.' && to_lower(type[i]) == 'g' && is_digit(type[i - 1]) && is_digit(type[i + 2]))
            return true;
    }
    return false;
}

bool read_count(std::string_view value, Maybe& count) {
    count = parse_count(value);
    return count && *count <= max_count;
}

}  // namespace

std::optional<Allocation> parse_allocation(std::string_view tres) {
    Allocation result;
    std::int64_t typed_gpus = 0;
    const bool well_formed = for_each_pair(tres, [&](std::string_view key, std::string_view value) {
        if (is(key, "cpu")) return read_count(value, result.cores);
        if (is(key, "node")) return read_count(value, result.nodes);
        if (is(key, "mem")) return (result.memory_bytes = parse_size_bytes(value, mebibyte)).has_value();
        if (is(key, "gres/gpu")) return read_count(value, result.gpus);
        if (is_under(key, "gres/gpu:")) {
            Maybe count;
            if (!read_count(value, count)) return false;
            typed_gpus += *count;
            result.has_mig_slice |= is_mig_type(key.substr(9));
        } else if (is_under(key, "gres/shard") || is_under(key, "gres/mps")) {
            result.has_gpu_share = true;
        }
        return true;
    });
    if (!well_formed || typed_gpus > max_count) return std::nullopt;
    // The typed entries repeat the untyped count.
    if (!result.gpus && !tres.empty()) result.gpus = typed_gpus;
    return result;
}

std::optional<StepUse> parse_step_use(std::string_view tres) {
    StepUse result;
    const bool well_formed = for_each_pair(tres, [&](std::string_view key, std::string_view value) {
        if (is(key, "cpu")) return (result.cpu_ms = parse_duration_ms(value)).has_value();
        if (is(key, "mem")) return (result.memory_bytes = parse_size_bytes(value, 1)).has_value();
        if (is(key, "gres/gpumem")) result.gpu_memory_bytes = parse_size_bytes(value, 1);
        // Before 23.11.7, --units gives this percentage a size suffix and ruins it. It is then unknown.
        if (is(key, "gres/gpuutil")) {
            const Maybe peak_ppm = take_scaled(value, percent_ppm);
            if (value.empty() && peak_ppm <= max_count * full_ppm) result.gpu_peak_ppm = peak_ppm;
        }
        return true;
    });
    return well_formed ? std::optional{result} : std::nullopt;
}

std::int64_t gpus_in_gres(std::string_view gres) {
    std::int64_t gpus = 0;
    while (!gres.empty()) {
        const std::string_view entry = take_until(gres, ',');
        if (!is_under(entry, "gpu:")) continue;
        gpus = std::min(max_count, gpus + parse_digits(entry.substr(entry.rfind(':') + 1)).value_or(1));
    }
    return gpus;
}

bool is_tres_list(std::string_view tres) {
    std::array<std::string_view, 64> keys;
    auto* end = keys.begin();
    return for_each_pair(tres, [&](std::string_view key, std::string_view value) {
        if (end == keys.end() || contains(value, "=") || std::find(keys.begin(), end, key) != end) return false;
        *end++ = key;
        return true;
    });
}

}  // namespace sluice
