#include "report/valid_text.hpp"

#include "base/text.hpp"

namespace sluice {

std::string valid_text(std::string_view text, std::size_t most_bytes) {
    const std::string shown = printable(text);
    return shown.size() > most_bytes ? std::string{first_characters(shown, most_bytes)} + "+" : shown;
}

}  // namespace sluice
