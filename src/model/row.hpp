// Some columns of one job, with its own copy of their text: a row of `sluice jobs`, or the facts that `explain` shows.
#pragma once

#include <array>
#include <string>

#include "model/columns.hpp"

namespace sluice {

class Row {
public:
    Row() = default;
    Row(const MeasuredJob& job, std::span<const Col> columns) { assign(job, columns); }

    // Both keep the memory of the row before.
    void assign(const MeasuredJob& job, std::span<const Col> columns);
    void assign(std::string_view bytes);

    // Of a column that the row has.
    void replace_text(Col column, std::string_view text);

    // The same on every architecture.
    const std::string& bytes() const { return bytes_; }

    // Unknown or empty also for a column that the row lacks.
    Maybe operator[](Col column) const;
    std::string_view text(Col column) const;

    // Of a column of that type.
    std::optional<Source> source(Col column) const;
    Unmeasured reason(Col column) const { return static_cast<Unmeasured>((*this)[column].value_or(0)); }
    // The text, or the name of the source or reason.
    std::string_view word(Col column) const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(bytes_);
        index();
    }

private:
    void index();

    // For each column that has a value: its index in a byte, then a number, or a length and that much text.
    std::string bytes_;
    std::array<std::uint32_t, column_count> places_{};  // of the number; 0 if there is none
};

}  // namespace sluice
