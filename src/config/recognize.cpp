#include "config/recognize.hpp"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "config/config_file.hpp"
#include "config/site_options.hpp"

namespace sluice {
namespace {

// Many programs have such keys.
bool is_generic(std::string_view key) {
    return key == "verbose" || key == "sender" || key == "reply-to" || key.starts_with("smtp-") ||
           key.starts_with("ldap-");
}

bool is_site_key(const std::string& key) {
    return std::any_of(site_options.begin(), site_options.end(),
                       [&](const Option& option) { return option.key == key; });
}

bool marks_as_sluices(const std::string& key, std::vector<std::string> names) {
    if (std::any_of(names.begin(), names.end(), [&](const std::string& stem) { return contains(key, stem); }))
        return true;
    for (const Option& option : site_options) {
        if (!is_generic(option.key)) names.emplace_back(option.key);
    }
    // A short key can be near one of sluice's by chance.
    constexpr std::size_t least_misspelt = 14;
    return is_listed(names, key) || (key.size() >= least_misspelt && !suggestion(key, names).empty());
}

// Of text that is not valid as a configuration: each word outside a comment that stands before a colon or alone.
std::vector<std::string> likely_keys(std::string_view text) {
    std::vector<std::string> keys;
    while (!text.empty()) {
        std::string_view line = take_line(text);
        for (line = take_until(line, '#'); !line.empty();) {
            std::string_view word = trim(take_until(line, ':'));
            word = word.substr(0, word.find_last_not_of("\"'") + 1);
            keys.emplace_back(word.substr(word.find_last_of(" \t{,\"'") + 1));
        }
    }
    return keys;
}

}  // namespace

bool is_sluice_config(const std::string& path, const std::vector<std::string>& section_stems) {
    if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) return false;
    // Looking into a pipe would use it up.
    if (is_stream(path)) return true;
    std::string start;
    try {
        start = File::open(path, O_RDONLY).first_bytes(1 << 16);
    } catch (const Error&) {
        return true;
    }
    std::vector<std::string> keys;
    try {
        keys = ConfigFile{path}.top_level_keys();
        if (!keys.empty() && std::all_of(keys.begin(), keys.end(), is_site_key)) return true;
    } catch (const Error&) {
        // A file that is refused for its encoding or its line ends is still sluice's, and must get that message.
        std::erase(start, '\0');
        std::replace(start.begin(), start.end(), '\r', '\n');
        keys = likely_keys(start);
    }
    return std::any_of(keys.begin(), keys.end(),
                       [&](const std::string& key) { return marks_as_sluices(key, section_stems); });
}

}  // namespace sluice
