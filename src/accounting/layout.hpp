// The form of one file of accounting, and the sacct fields that it holds: from its header, from the command line, or
// because its form always has them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "accounting/fields.hpp"
#include "accounting/slurmdbd/archive_layout.hpp"
#include "base/file.hpp"

namespace sluice {

// How much of a file's start decides its layout.
constexpr std::size_t head_bytes = std::size_t{64} << 10;

struct Layout {
    std::vector<std::string> columns;  // Slurm's spelling, if it has the field. After `-p`, the last is empty
    std::string delimiter;
    std::uint64_t data_offset = 0;  // past any title and header
    std::string form = {};          // its name in the list of forms; empty for a store's segment
    ArchiveLayout slurmdbd = {};

    FieldSet fields() const;
    std::vector<FieldSpec> specs() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(columns, delimiter, data_offset, form, slurmdbd);
    }
};

// For text without a header. Either may be empty.
struct LayoutHint {
    std::vector<std::string> columns;
    std::string delimiter;
};

// The layout that `line` announces, if it is a header. `delimiter` is tried first.
std::optional<Layout> parse_header(std::string_view line, std::string_view delimiter);

[[noreturn]] void fail_on_other_columns(const File& file, std::uint64_t offset);

// Of a line at `offset` in a file with this layout. A header of another layout is an Error.
bool is_repeated_header(std::string_view line, const Layout& layout, const File& file, std::uint64_t offset);

// Where `begins_form` first holds for the text from a line's start, if only a short title stands above that line.
std::optional<std::size_t> find_below_title(std::string_view start, const LayoutHint& hint,
                                            const std::function<bool(std::string_view)>& begins_form);

// The layout of `sacct -P` or `-p` text. An Error says why a file is not that.
std::optional<Layout> recognize_text(const File& file, std::string_view start, const LayoutHint& hint);

}  // namespace sluice
