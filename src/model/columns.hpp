// A job's columns, as columns.inc lists them: a constant in `col` for each, and what there is to know about it.
#pragma once

#include <bitset>
#include <span>
#include <string_view>
#include <vector>

#include "model/measured_job.hpp"

namespace sluice {

// Stored RECORD and MEASURE columns of another version are worked out anew.
constexpr std::int64_t derivation_version = 1;

// It has no operators of its own, so that `col::cores / col::gpus` can be an expression.
struct Col {
    std::size_t index;
};

#define FIELD(id, ...) id,
#define EXTRA FIELD
#define RECORD FIELD
#define MEASURE FIELD
enum class ColumnIndex : std::uint8_t {
#include "model/columns.inc"
    count
};
#undef FIELD

#define FIELD(id, ...) constexpr Col id{static_cast<std::size_t>(ColumnIndex::id)};
namespace col {
#include "model/columns.inc"
}  // namespace col
#undef FIELD
#undef EXTRA
#undef RECORD
#undef MEASURE

constexpr std::size_t column_count = static_cast<std::size_t>(ColumnIndex::count);
using ColumnSet = std::bitset<column_count>;

// In arrays of a column, as in a store, this stands for unknown. No column has negative values.
constexpr std::int64_t unknown_value = -1;

// One of the two is set.
struct ColumnValue {
    Maybe number = {};
    std::string_view text = {};
};

struct ColumnSpec {
    // A percent is kept in parts per million. A name is a text with so few values that a batch holds codes for them.
    enum class Type : std::uint8_t { number, flag, percent, source, reason, name, text };
    enum class Origin : std::uint8_t { field, extra, record, measure };
    enum Use : std::uint8_t { listed = 1, scanned = 2, packed = 4, ranged = 8 };

    std::string_view name;
    Type type;
    Origin origin;
    int use;
    std::string_view help;
    // These are null for an EXTRA. The second does the first for many jobs, and is only for a FIELD or RECORD.
    ColumnValue (*value_of)(const MeasuredJob&);
    void (*fill)(std::span<const Job>, JobContext&, std::int64_t* numbers, std::string_view* texts);

    bool is_text() const { return type == Type::name || type == Type::text; }
    bool is_derived() const { return origin == Origin::record || origin == Origin::measure; }
};

const ColumnSpec& spec_of(Col column);

// Those that have one of these uses, in the table's order.
std::vector<Col> columns_for(int use);

// Those that `sluice jobs` lists, whatever the letter case. An Error that opens with `place` for any other name.
Col listed_column_named(std::string_view name, std::string_view place);
std::vector<std::string> listed_column_names();

// Turns a member or an expression of the table into a value.
template <class T>
ColumnValue column_value(const T& value) {
    if constexpr (std::is_same_v<T, std::string_view>) {
        return {{}, value};
    } else if constexpr (std::is_same_v<T, Maybe>) {
        return {value};
    } else {
        return {static_cast<std::int64_t>(value)};
    }
}

}  // namespace sluice
