// Passwords that may live in files of their own, so that the configuration can be readable.
#pragma once

#include <string>

#include "base/text.hpp"
#include "config/section.hpp"

namespace sluice {

// The first line of the file that "<key>-file" names, or else the value of `key`. An Error if it cannot be read.
inline std::string password_in(const Section& site, const std::string& key) {
    const std::string file_key = key + "-file";
    if (!site.has(file_key)) return site.text(key);
    const std::string content = read_setting_file(site, file_key, site.text(file_key));
    std::string_view rest = without_bom(content);
    return std::string{take_line(rest)};
}

}  // namespace sluice
