#include "report/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "model/rounding.hpp"
#include "model/table.hpp"

namespace sluice {
namespace {

std::string_view environment_variable(const char* name) {
    const char* value = std::getenv(name);
    return value ? value : "";
}

bool locale_is_utf8() {
    for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
        if (!environment_variable(name).empty()) return contains(folded(environment_variable(name)), "utf8");
    }
    return false;
}

}  // namespace

Terminal Terminal::of_standard_output() {
    if (::isatty(STDOUT_FILENO) == 0) return {};
    winsize size{};
    ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    const std::int64_t columns = parse_digits(environment_variable("COLUMNS")).value_or(size.ws_col);
    return {static_cast<std::size_t>(columns > 0 ? columns : 80),
            environment_variable("NO_COLOR").empty() && environment_variable("TERM") != "dumb", locale_is_utf8()};
}

std::string Terminal::styled(std::string_view code, std::string_view text) const {
    return has_colour && !text.empty() ? fmt::format("\x1b[{}m{}\x1b[0m", code, text) : std::string{text};
}

std::string Terminal::bar(double share, std::size_t length) const {
    std::string text;
    for (auto left = round_even(std::clamp(share, 0.0, 1.0) * static_cast<double>(length)); left > 0; --left)
        text += has_unicode ? "\u2587" : "#";
    return text;
}

std::string Terminal::paragraph(std::string_view text, std::string_view indent) const {
    std::string lines;
    std::string line{indent};
    while (!text.empty()) {
        const std::string_view word = take_until(text, ' ');
        if (line.size() > indent.size() && width > 0 && width_of(line) + 1 + width_of(word) > width) {
            lines.append(line).push_back('\n');
            line = indent;
        }
        line.append(line.size() > indent.size() ? " " : "").append(word);
    }
    return lines + line + "\n";
}

}  // namespace sluice
