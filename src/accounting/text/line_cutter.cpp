#include "accounting/text/line_cutter.hpp"

#include <array>

#include "accounting/text/line_index.hpp"
#include "accounting/text/stray_lines.hpp"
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
      is_padded_{layout.is_padded()},
      bounds_(1 + 2 * columns_ * delimiter_.size() + false_marks + spare_positions) {
    const std::vector<FieldSpec> specs = layout.specs();
    cells_.delimiter_bytes_ = static_cast<std::uint32_t>(delimiter_.size());
    bounds_[0] = empty_bounds_[0] = 0 - cells_.delimiter_bytes_;
    cells_.bounds_.fill(empty_bounds_.data());
    for (std::size_t index = 0; index < columns_; ++index) {
        const Field field = specs[index].field;
        if (field == Field::unused) continue;
        used_.push_back(field);
        cells_.bounds_[static_cast<std::size_t>(field)] = &bounds_[index];
    }
    surplus_column_ = find_surplus_column(specs, delimiter_);
}

[[gnu::noinline]] std::size_t LineCutter::keep_whole_delimiters(std::string_view line, std::size_t marks) {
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

// False if the line's delimiters cannot be put down to the one column that takes those which are extra.
[[gnu::noinline]] bool LineCutter::drop_surplus(std::string_view line, std::size_t delimiters) {
    // With twice the fields it may be two records.
    if (!surplus_column_ || delimiters < columns_ || delimiters + 2 >= 2 * columns_) return false;
    // Or it may end in the header of an appended dump.
    if (mentions_job_id(line)) return false;
    const std::size_t surplus = delimiters + 1 - columns_;
    for (std::size_t i = *surplus_column_ + 1; i < columns_; ++i) bounds_[i] = bounds_[i + surplus];
    return true;
}

LineCutter::Line LineCutter::take_line(std::string_view& block) {
    const LineIndex index = index_line(block.data(), delimiter_[0], std::span{bounds_}.subspan(1));
    std::string_view line{block.data(), index.length};
    block.remove_prefix(index.length + 1);
    const std::size_t delimiters = delimiter_.size() == 1 ? index.marks : keep_whole_delimiters(line, index.marks);
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (delimiters + 1 != columns_ && !drop_surplus(line, delimiters)) return {line, false};

    cells_.line_ = line.data();
    bounds_[columns_] = static_cast<std::uint32_t>(line.size());
    const bool may_be_padded = delimiter_.size() == 1 ? index.may_be_padded : index.has_low_byte;
    return {line, !may_be_padded || !has_padded_cell()};
}

[[gnu::noinline]] bool LineCutter::has_padded_cell() const {
    unsigned padded = 0;
    for (const Field field : used_) {
        const std::string_view text = cells_[field];
        const unsigned filled = text.empty() ? 0 : 1;
        // A job's name is taken as it stands, unless it opens a quote.
        const std::size_t last = field == Field::job_name && !is_padded_ ? 0 : text.size() - filled;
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
