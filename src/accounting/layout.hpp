// The form of one file of accounting, and the sacct fields that it holds: from its header, from the command line, or
// because its form always has them.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "accounting/fields.hpp"
#include "accounting/slurmdbd/archive_layout.hpp"
#include "base/date_order.hpp"
#include "base/file.hpp"

namespace sluice {

// How much of a file's start decides its layout.
constexpr std::size_t head_bytes = std::size_t{64} << 10;

constexpr std::uint64_t end_of_file = std::numeric_limits<std::uint64_t>::max();

struct Layout {
    std::vector<std::string> columns;  // Slurm's spelling, if it has the field. After `-p`, the last is empty
    std::string delimiter;
    std::uint64_t data_offset = 0;  // past any title and header
    std::string form = {};          // its name in the list of forms; empty for a store's segment
    ArchiveLayout slurmdbd = {};
    std::string header = {};  // of delimited text, as it stands in the file; empty if there is none
    // A file's start does not show these. They hold for an ordinary file, and `survey_dump` finds them for any other.
    DateOrder date_order = DateOrder::unknown;
    std::uint64_t begin_offset = 0;          // of the part of the file that has these columns
    std::uint64_t end_offset = end_of_file;  // where a header with other columns stands

    FieldSet fields() const;
    std::vector<FieldSpec> specs() const;
    bool has_id() const { return fields().has(Field::job_id) || fields().has(Field::job_id_raw); }
    bool has_users_text() const;
    // Its values have blanks around them, since its header has. Otherwise those of a job's name belong to the name.
    bool is_padded() const { return header.ends_with(' ') || header.find(delimiter + ' ') != std::string::npos; }
    // The manual's command makes such a delimiter, which no user can know.
    bool has_secret_delimiter() const { return delimiter.starts_with('\x1f'); }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(columns, delimiter, data_offset, form, slurmdbd, header, date_order, begin_offset, end_offset);
    }
};

// What the command line says of the input. Each may be empty.
struct LayoutHint {
    std::vector<std::string> columns;
    std::string delimiter;
    DateOrder date_order = DateOrder::unknown;
    bool is_only_file = false;  // so `date_order` can be meant for no other
};

// The layout that `line` announces, if it is a header. `delimiter` is tried first.
std::optional<Layout> parse_header(std::string_view line, std::string_view delimiter);

// The same for any line that could be column names, whether or not sacct has them.
std::optional<Layout> parse_any_header(std::string_view line, std::string_view delimiter);

enum class HeaderKind : std::uint8_t { none, repeated, other };

// Of a line that is no record of this layout.
HeaderKind header_kind(std::string_view line, const Layout& layout);

// Up to `head_bytes` of a file's content, from `offset` on.
std::string read_head_at(const File& file, std::uint64_t offset);

// Where `begins_form` first holds for the text from a line's start, if only a short title stands above that line.
std::optional<std::size_t> find_below_title(std::string_view start, const LayoutHint& hint,
                                            const std::function<bool(std::string_view)>& begins_form);

}  // namespace sluice
