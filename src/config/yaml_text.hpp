// YAML as people type it or copy it from a web page, and what to say when it is not valid.
#pragma once

#include <string>
#include <string_view>

namespace sluice {

// Without a chat's code fences, with LF for a lone CR, and with blanks for the no-break spaces outside quotes. Each
// line keeps its number, and an empty comment is added at the end.
std::string plain_yaml(std::string text);

// A usage Error if a second document has content. Text that is not valid gives yaml-cpp's own exception.
void require_one_document(const std::string& path, const std::string& text);

struct YamlFault {
    int line = 0;
    std::string advice;
};

// A parser stops where it can no longer go on, which is often below the slip. This looks for the slip from there up.
YamlFault find_yaml_fault(std::string_view text, int stopped_line);

}  // namespace sluice
