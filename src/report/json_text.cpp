#include "report/json_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace sluice {

void append_json_string(std::string& json, std::string_view text) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
    if (std::all_of(text.begin(), text.end(), is_plain)) {
        json.append(1, '"').append(text).append(1, '"');
    } else {
        json += nlohmann::json(valid_utf8(text)).dump();
    }
}

}  // namespace sluice
