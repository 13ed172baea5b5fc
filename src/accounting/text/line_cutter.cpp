#include "accounting/text/line_cutter.hpp"

#include <array>

#include "accounting/text/line_index.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

// Marks the bytes that sacct never puts at a cell's edge, but editors and spreadsheets do.
constexpr auto is_padding = [] {
    std::array<std::uint8_t, 256> table{};
    for (const char c : {' ', '\t', '"'}) table[static_cast<std::uint8_t>(c)] = 1;
    return table;
}();

// Room for first bytes of a longer delimiter that turn out to be something else.
constexpr std::size_t false_marks = 256;

std::optional<std::size_t> find_surplus_column(const std::vector<FieldSpec>& specs, std::string_view delimiter) {
    std::optional<std::size_t> last;
    for (std::size_t index = 0; index < specs.size(); ++index) {
        if (!can_hold(specs[index].content, delimiter)) continue;
        if (specs[index].content != Content::text || (last && *last + 1 != index)) return std::nullopt;
        last = index;
    }
    return last;
}

}  // namespace

LineCutter::LineCutter(const Layout& layout)
    : delimiter_{layout.delimiter},
      columns_{layout.columns.size()},
      bounds_(1 + 2 * columns_ * delimiter_.size() + false_marks + spare_positions) {
    const std::vector<FieldSpec> specs = layout.specs();
    for (std::size_t index = 0; index < columns_; ++index) {
        if (specs[index].field != Field::unused)
            used_.push_back({static_cast<std::uint32_t>(index), specs[index].field});
    }
    surplus_column_ = find_surplus_column(specs, delimiter_);
    bounds_[0] = 0 - static_cast<std::uint32_t>(delimiter_.size());
}

std::size_t LineCutter::keep_whole_delimiters(std::string_view line, std::size_t marks) {
    if (1 + marks + spare_positions > bounds_.size()) return marks;
    std::size_t kept = 0;
    std::size_t free_from = 0;
    for (std::size_t i = 1; i <= marks; ++i) {
        if (bounds_[i] < free_from || !line.substr(bounds_[i]).starts_with(delimiter_)) continue;
        bounds_[++kept] = bounds_[i];
        free_from = bounds_[i] + delimiter_.size();
    }
    return kept;
}

LineCutter::Line LineCutter::take_line(std::string_view& block, Cells& cells) {
    const LineIndex index = index_line(block.data(), delimiter_[0], std::span{bounds_}.subspan(1));
    std::string_view line = block.substr(0, index.length);
    block.remove_prefix(index.length + 1);
    const std::size_t delimiters = delimiter_.size() == 1 ? index.marks : keep_whole_delimiters(line, index.marks);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (delimiters + 1 != columns_) {
        // With twice the fields it may be two records.
        if (!surplus_column_ || delimiters < columns_ || delimiters + 2 >= 2 * columns_) return {line, false};
        const std::size_t surplus = delimiters + 1 - columns_;
        for (std::size_t i = *surplus_column_ + 1; i < columns_; ++i) bounds_[i] = bounds_[i + surplus];
    }

    bounds_[columns_] = static_cast<std::uint32_t>(line.size());
    const auto gap = static_cast<std::uint32_t>(delimiter_.size());
    for (const UsedColumn& column : used_) {
        const std::uint32_t begin = bounds_[column.index] + gap;
        cells[column.field] = {line.data() + begin, bounds_[column.index + 1] - begin};
    }
    return {line, !index.may_be_padded || !has_padded_cell(cells)};
}

bool LineCutter::has_padded_cell(const Cells& cells) const {
    unsigned padded = 0;
    for (const UsedColumn& column : used_) {
        const std::string_view text = cells[column.field];
        const unsigned filled = text.empty() ? 0 : 1;
        // A job's name is taken as it stands, unless it opens a quote.
        const std::size_t last = column.field == Field::job_name ? 0 : text.size() - filled;
        padded |= filled & (is_padding[static_cast<std::uint8_t>(*text.data())] |
                            is_padding[static_cast<std::uint8_t>(*(text.data() + last))]);
    }
    return padded != 0;
}

std::size_t LineCutter::count_delimiters(std::string_view line) const {
    std::size_t count = 0;
    for (auto at = line.find(delimiter_); at != line.npos; at = line.find(delimiter_, at + delimiter_.size())) ++count;
    return count;
}

bool LineCutter::is_empty_row(std::string_view line) const {
    for (const char c : line) {
        if (!is_blank(c) && c != '"' && delimiter_.find(c) == std::string::npos) return false;
    }
    return true;
}

}  // namespace sluice
