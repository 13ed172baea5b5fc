// What text may use of the place where it will be read. In a file or a pipe that is nothing: no width, colour or bars.
#pragma once

#include <string>
#include <string_view>

namespace sluice {

struct Terminal {
    std::size_t width = 0;  // 0: it is no terminal
    bool has_colour = false;
    bool has_unicode = false;

    static Terminal of_standard_output();

    // Each gives `text` itself without colour.
    std::string bold(std::string_view text) const { return styled("1", text); }
    std::string dim(std::string_view text) const { return styled("2", text); }
    std::string yellow(std::string_view text) const { return styled("33", text); }

    // `share` of `length` characters, and nothing for the rest.
    std::string bar(double share, std::size_t length) const;
    // Broken between words at the terminal's width, with `indent` before each line and a line end after it.
    std::string paragraph(std::string_view text, std::string_view indent = {}) const;

private:
    std::string styled(std::string_view code, std::string_view text) const;
};

}  // namespace sluice
