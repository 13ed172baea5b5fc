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

// `key` is in lower case. Setting bit 5 puts a letter in lower case too, and leaves digits and = : / as they are.
[[gnu::always_inline]] inline bool take_key(std::string_view& text, std::string_view key) {
    if (text.size() < key.size() || (text[0] | 0x20) != key[0]) return false;
    if (!text.starts_with(key) && !is_under(text, key)) return false;
    text.remove_prefix(key.size());
    return true;
}

// Values are too short for memchr to pay.
std::string_view take_before(std::string_view& text, char end) {
    std::size_t length = 0;
    while (length < text.size() && text[length] != end) ++length;
    const std::string_view head = text.substr(0, length);
    text.remove_prefix(length);
    return head;
}

bool take_count(std::string_view& text, Maybe& count) {
    count = take_digits(text);
    return count && *count <= max_count;
}

}  // namespace

// It goes by the few keys that matter rather than cut out each one.
std::optional<Allocation> parse_allocation(std::string_view tres) {
    Allocation result;
    std::int64_t typed_gpus = 0;
    if (tres.empty()) return result;
    for (;; tres.remove_prefix(1)) {
        bool is_good = true;
        if (take_key(tres, "cpu=")) {
            is_good = take_count(tres, result.cores);
        } else if (take_key(tres, "node=")) {
            is_good = take_count(tres, result.nodes);
        } else if (take_key(tres, "gres/gpu=")) {
            is_good = take_count(tres, result.gpus);
        } else if (take_key(tres, "mem=")) {
            result.memory_bytes = parse_size_bytes(take_before(tres, ','), mebibyte);
            is_good = result.memory_bytes.has_value();
        } else if (take_key(tres, "gres/gpu:")) {
            Maybe count;
            result.has_mig_slice |= is_mig_type(take_before(tres, '='));
            is_good = take_key(tres, "=") && take_count(tres, count) && (typed_gpus += *count) <= max_count;
        } else if (take_key(tres, "billing=")) {
            take_before(tres, ',');
        } else {
            result.has_gpu_share |= take_key(tres, "gres/shard") || take_key(tres, "gres/mps");
            is_good = contains(take_before(tres, ','), "=");
        }
        if (!is_good || (!tres.empty() && tres[0] != ',')) return std::nullopt;
        if (tres.empty()) break;
    }
    // The typed entries repeat the untyped count.
    if (!result.gpus) result.gpus = typed_gpus;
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

std::string_view gpu_model_in(std::string_view tres) {
    constexpr std::string_view typed = "gres/gpu:";
    if (!contains(tres, ":")) return {};
    std::string_view model;
    Maybe of_model;
    Maybe all;
    for_each_pair(tres, [&](std::string_view key, std::string_view value) {
        if (is(key, "gres/gpu")) all = parse_digits(value);
        if (!is_under(key, typed) || value == "0") return true;
        model = model.empty() ? key.substr(typed.size()) : "mixed";
        of_model = parse_digits(value);
        return true;
    });
    return of_model && all > of_model ? "mixed" : model;
}

Maybe energy_in(std::string_view tres) {
    constexpr std::string_view key = "energy=";
    const std::size_t at = tres.find(key);
    if (at == std::string_view::npos || (at > 0 && tres[at - 1] != ',')) return std::nullopt;
    tres.remove_prefix(at + key.size());
    return parse_joules(take_before(tres, ','));
}

bool has_amd_gpus(std::string_view tres) {
    constexpr std::string_view typed = "gres/gpu:";
    for (std::size_t at = tres.find(typed); at != std::string_view::npos; at = tres.find(typed, at + 1)) {
        std::string_view rest = tres.substr(at + typed.size());
        for (std::string_view type = take_before(rest, '='); !type.empty();) {
            const std::string_view word = take_until(type, '_');
            if (is_under(word, "mi") && word.size() > 2 && is_digit(word[2])) return true;
            for (const std::string_view name : {"amd", "instinct", "radeon", "gfx"}) {
                if (is_under(word, name)) return true;
            }
        }
    }
    return false;
}

std::int64_t gpus_in_gres(std::string_view gres) {
    // Slurm never prints a count alone, but a site's own table has a column of them.
    if (const Maybe count = parse_count(gres); count && *count < 100'000) return *count;
    std::int64_t gpus = 0;
    while (!gres.empty()) {
        const std::string_view entry = take_until(gres, ',');
        // Slurm printed its own number for the name, the letters of "gpu" as bytes, where it could not look it up.
        if (!is_under(entry, "gpu:") && !entry.starts_with("7696487:")) continue;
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
