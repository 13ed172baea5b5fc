// Checked settings: one alert's section of the configuration, or its top level. A table of options says which keys
// there are, what each holds and what it defaults to; nothing else needs to.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

struct Option {
    enum class Type : std::uint8_t {
        text,
        number,
        count,
        flag,
        list,
        texts,
        map,
        choice
    };  // texts: a list whose items may have blanks

    std::string_view key;
    Type type = Type::text;
    std::string_view fallback = {};      // empty: off unless set. For a choice: all of them, the default first
    std::string_view alias = {};         // another spelling. Under both, lists are united
    std::string_view unconfigured = {};  // its value in a run without any configuration
    bool is_required = false;
};

constexpr Option required_number(std::string_view key, std::string_view unconfigured) {
    return {key, Option::Type::number, "", "", unconfigured, true};
}

struct Setting {
    std::vector<std::string> items;  // one for a scalar; for a map, key and value in turn
    int line = 0;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(items, line);
    }
};

class Section {
public:
    Section() = default;
    // With every option at its default.
    Section(std::string file, int line, std::string name, std::span<const Option> options);

    const std::string& file() const { return file_; }
    const std::string& name() const { return name_; }
    void set(std::string_view key, Setting setting) { settings_[std::string{key}] = std::move(setting); }
    void remove(std::string_view key) { settings_.erase(std::string{key}); }
    bool has(std::string_view key) const { return settings_.contains(key); }

    // As written; empty if not set.
    std::string text(std::string_view key) const;
    std::optional<double> number(std::string_view key) const;
    bool flag(std::string_view key) const { return text(key) == "true"; }
    std::vector<std::string> list(std::string_view key) const;
    std::map<std::string, std::string, std::less<>> map(std::string_view key) const;

    // "FILE, line N: SECTION: KEY", to open a message. The line is the section's if the key is not set.
    std::string place(std::string_view key = {}) const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(file_, line_, name_, settings_);
    }

private:
    std::string file_;
    int line_ = 0;
    std::string name_;
    std::map<std::string, Setting, std::less<>> settings_;
};

// The text of a file that `key` names. Since the configuration must change, a failure has its place and status.
std::string read_setting_file(const Section& section, std::string_view key, const std::string& path);

// A finite number from 0 up, as YAML 1.1 writes it.
std::optional<double> parse_config_number(std::string_view text);

}  // namespace sluice
