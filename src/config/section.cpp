#include "config/section.hpp"

#include <fmt/format.h>

#include "base/byte_stream.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "base/utf16.hpp"

namespace sluice {

Section::Section(std::string file, int line, std::string name, std::span<const Option> options)
    : file_{std::move(file)}, line_{line}, name_{std::move(name)} {
    for (const Option& option : options) {
        if (option.fallback.empty()) continue;
        const bool is_choice = option.type == Option::Type::choice;
        set(option.key, {{is_choice ? comma_list(option.fallback).front() : std::string{option.fallback}}});
    }
}

std::vector<std::string> Section::list(std::string_view key) const {
    const auto found = settings_.find(key);
    return found == settings_.end() ? std::vector<std::string>{} : found->second.items;
}

std::string Section::text(std::string_view key) const {
    const std::vector<std::string> items = list(key);
    return items.empty() ? "" : items.front();
}

std::optional<double> Section::number(std::string_view key) const {
    return parse_config_number(text(key));
}

std::map<std::string, std::string, std::less<>> Section::map(std::string_view key) const {
    const std::vector<std::string> items = list(key);
    std::map<std::string, std::string, std::less<>> pairs;
    for (std::size_t i = 0; i + 1 < items.size(); i += 2) pairs[items[i]] = items[i + 1];
    return pairs;
}

std::string Section::place(std::string_view key) const {
    const auto found = settings_.find(key);
    const int line = found != settings_.end() && found->second.line > 0 ? found->second.line : line_;
    std::vector<std::string> parts{line > 0 ? fmt::format("{}, line {}", file_, line) : file_, name_, std::string{key}};
    std::erase(parts, "");
    return join(parts, ": ");
}

std::string read_setting_file(const Section& section, std::string_view key, const std::string& path) {
    try {
        std::string text = as_utf8(read_file(path, std::uint64_t{1} << 20), path);
        require_text(path, text);
        return text;
    } catch (const Error& error) {
        fail_usage("{}: {}", section.place(key), error.what());
    }
}

std::optional<double> parse_config_number(std::string_view text) {
    std::string digits{text.substr(text.starts_with('+') ? 1 : 0)};
    std::erase(digits, '_');
    double value = 0;
    return read_whole_text(digits, value) && value >= 0 && value <= 1e15 ? std::optional{value} : std::nullopt;
}

}  // namespace sluice
