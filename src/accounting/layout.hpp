// The columns and delimiter of one file of `sacct -P` or `-p` text, from its header or from the command line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "accounting/fields.hpp"
#include "base/file.hpp"

namespace sluice {

struct Layout {
    std::vector<std::string> columns;  // Slurm's spelling, if it has the field. After `-p`, the last is empty
    std::string delimiter;
    std::uint64_t data_offset = 0;  // past any title and header

    FieldSet fields() const;
    std::vector<FieldSpec> specs() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(columns, delimiter, data_offset);
    }
};

// For text without a header. Either may be empty.
struct LayoutHint {
    std::vector<std::string> columns;
    std::string delimiter;
};

// The layout that `line` announces, if it is a header. `delimiter` is tried first.
std::optional<Layout> parse_header(std::string_view line, std::string_view delimiter);

// Nothing for a file without content. An Error says why anything else is not accounting text.
std::optional<Layout> find_layout(const File& file, const LayoutHint& hint);

}  // namespace sluice
