// Text as a JSON string.
#pragma once

#include <string>
#include <string_view>

namespace sluice {

// Bytes that are not UTF-8 become the text \xNN.
void append_json_string(std::string& json, std::string_view text);

}  // namespace sluice
