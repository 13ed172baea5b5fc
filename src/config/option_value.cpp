#include "config/option_value.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

// YAML takes a word processor's quotes for part of the value, and no user or cluster would have that name.
void require_straight_quotes(std::string_view text, const std::string& place) {
    const auto is_in = [&](std::string_view open, std::string_view close) {
        return text.starts_with(open) && text.ends_with(close);
    };
    if (is_in("\u201C", "\u201D") || is_in("\u2018", "\u2019"))
        fail_usage("{} has curly quotes around {}; use straight ones", place, excerpt(text));
}

}  // namespace

std::string checked_value(const Option& option, const std::string& text, const std::string& place) {
    const auto refuse = [&](std::string_view wanted, std::string_view advice = "") {
        fail_usage("{} must be {}, not {}{}", place, wanted, excerpt(text), advice);
    };
    const auto number = parse_config_number(text);
    const bool has_more_than_digits = !number && !text.empty() && is_digit(text[0]);
    const std::string_view advice =
        has_more_than_digits ? "; write it without a unit or a thousands separator, and any decimals after a point"
                             : "";
    if (option.type == Option::Type::number && !number) refuse("a number from 0 up", advice);
    if (option.type == Option::Type::count && (!number || std::floor(*number) != *number))
        refuse("a whole number", advice);
    if (option.type == Option::Type::flag) {
        bool value = text == "1";
        if (text != "0" && text != "1" && !YAML::convert<bool>::decode(YAML::Node{lower(text)}, value))
            refuse("true or false");
        return value ? "true" : "false";
    }
    if (option.type == Option::Type::choice) {
        const std::vector<std::string> choices = comma_list(option.fallback);
        if (!is_listed(choices, lower(text))) refuse("one of " + join(choices, ", "));
        return lower(text);
    }
    return text;
}

// No name holds a comma or a blank, or starts with a dash. So "a, b", "a b" and "-a" can only be slips for a list,
// and taking them to the letter would quietly undo an exclusion.
void add_list_items(const std::string& text, const std::string& place, std::vector<std::string>& items) {
    for (std::string item : comma_list(text)) {
        require_straight_quotes(item, place);
        const bool is_name = item.find_first_of("<[") == std::string::npos;
        if (is_name) std::replace(item.begin(), item.end(), ' ', ',');
        for (const std::string& name : comma_list(item)) {
            if (name != "-") items.push_back(name.substr(name.starts_with('-') ? 1 : 0));
        }
    }
}

}  // namespace sluice
