#include "model/host_list.hpp"

#include <fmt/format.h>

#include <iterator>
#include <optional>

namespace sluice {
namespace {

constexpr std::size_t max_brackets = 8;

struct Range {
    std::int64_t low;
    std::int64_t high;
    std::size_t width;
};

std::optional<Range> parse_range(std::string_view text) {
    const bool single = !contains(text, "-");
    const std::string_view first = take_until(text, '-');
    const Maybe low = parse_digits(first);
    const Maybe high = single ? low : parse_digits(text);
    if (!low || !high || *high < *low) return std::nullopt;
    return Range{*low, *high, first.size()};
}

// Removes and returns what stands before the first comma outside brackets.
std::string_view take_pattern(std::string_view& list) {
    bool inside = false;
    std::size_t length = 0;
    for (; length < list.size() && (inside || list[length] != ','); ++length) {
        if (list[length] == '[' || list[length] == ']') inside = list[length] == '[';
    }
    const std::string_view pattern = list.substr(0, length);
    list.remove_prefix(std::min(list.size(), length + 1));
    return pattern;
}

Maybe count_pattern(std::string_view pattern) {
    if (pattern.empty()) return std::nullopt;
    std::int64_t count = 1;
    for (std::size_t brackets = 0; !pattern.empty(); ++brackets) {
        const bool has_bracket = contains(pattern, "[");
        if (take_until(pattern, '[').find_first_of("] ()=\n") != std::string_view::npos) return std::nullopt;
        if (!has_bracket) break;
        if (!contains(pattern, "]") || brackets == max_brackets) return std::nullopt;
        std::int64_t choices = 0;
        std::string_view ranges = take_until(pattern, ']');
        do {
            const auto range = parse_range(take_until(ranges, ','));
            if (!range || (choices += range->high - range->low + 1) > max_hosts) return std::nullopt;
        } while (!ranges.empty());
        if ((count *= choices) > max_hosts) return std::nullopt;
    }
    return count;
}

void expand(std::string_view pattern, std::string& name, const std::function<void(std::string_view)>& visit) {
    const bool has_bracket = contains(pattern, "[");
    name.append(take_until(pattern, '['));
    if (!has_bracket) {
        visit(name);
        return;
    }
    const std::size_t prefix = name.size();
    for (std::string_view ranges = take_until(pattern, ']'); !ranges.empty();) {
        const Range range = *parse_range(take_until(ranges, ','));
        for (std::int64_t number = range.low; number <= range.high; ++number) {
            name.resize(prefix);
            fmt::format_to(std::back_inserter(name), "{:0{}}", number, range.width);
            expand(pattern, name, visit);
        }
    }
}

}  // namespace

Maybe count_hosts(std::string_view list) {
    if (list.ends_with(',')) return std::nullopt;
    std::int64_t total = 0;
    do {
        const Maybe count = count_pattern(take_pattern(list));
        if (!count || (total += *count) > max_hosts) return std::nullopt;
    } while (!list.empty());
    return total;
}

bool for_each_host(std::string_view list, const std::function<void(std::string_view)>& visit) {
    if (!count_hosts(list)) return false;
    for (std::string name; !list.empty(); name.clear()) expand(take_pattern(list), name, visit);
    return true;
}

std::string_view without_port(std::string_view target) {
    const std::size_t bracket = target.starts_with('[') ? target.find(']') : std::string_view::npos;
    return bracket == std::string_view::npos ? take_until(target, ':') : target.substr(0, bracket + 1);
}

std::string node_key(std::string_view host) {
    const std::string_view name = without_port(host);
    const bool is_address = name.starts_with('[') || name.find_first_not_of("0123456789.") == std::string_view::npos;
    return lower(is_address ? name : name.substr(0, name.find('.')));
}

}  // namespace sluice
