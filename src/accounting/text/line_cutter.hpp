// The fast way from a line to its cells, for the lines that are just as the layout says. The rest go to the Aligner.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "accounting/fields.hpp"
#include "accounting/layout.hpp"

namespace sluice {

class LineCutter {
public:
    explicit LineCutter(const Layout& layout);
    LineCutter(const LineCutter&) = delete;
    LineCutter& operator=(const LineCutter&) = delete;

    struct Line {
        std::string_view text;  // without its line end
        bool is_cut;
    };

    // Removes the first line from a block of LineBlocks.
    Line take_line(std::string_view& block);
    // Of the last line, if it was cut.
    const LineCells& cells() const { return cells_; }

    std::size_t count_delimiters(std::string_view line) const;
    // Nothing but blanks, quotes and delimiters.
    bool is_empty_row(std::string_view line) const;

private:
    bool has_padded_cell() const;
    bool drop_surplus(std::string_view line, std::size_t delimiters);
    std::size_t keep_whole_delimiters(std::string_view line, std::size_t marks);

    std::string delimiter_;
    std::size_t columns_;
    bool is_padded_;
    std::vector<Field> used_;
    // If only one run of neighbouring columns can hold the delimiter, the last of them takes any that are extra.
    std::optional<std::size_t> surplus_column_;
    // A column spans from one entry, plus a delimiter's length, to the next.
    std::vector<std::uint32_t> bounds_;
    std::array<std::uint32_t, 2> empty_bounds_{};  // for the fields that the layout lacks
    LineCells cells_;
};

}  // namespace sluice
