// Users' text for a program that takes nothing but UTF-8.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sluice {

// Control characters and bytes that are not UTF-8 are written as \xNN. Past `most_bytes` it ends in "+".
std::string valid_text(std::string_view text, std::size_t most_bytes);

}  // namespace sluice
