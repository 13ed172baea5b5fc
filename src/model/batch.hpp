// Up to `most_rows` jobs as columns, which is all that tests and sums ever see of them.
//
// A column is an array of numbers, with codes for names. It is made when it is first asked for: from a store if that
// has it, else from the jobs' records. A measure is worked out only for the rows that are asked for, so a summary is
// decoded only for a job that has passed the cheaper tests, and then once for all of its measures.
#pragma once

#include <array>
#include <optional>

#include "model/columns.hpp"
#include "model/dictionary.hpp"

namespace sluice {

constexpr std::size_t most_rows = 1024;

// A selection of a batch's rows, in ascending order.
using RowIndex = std::uint16_t;
using RowSpan = std::span<const RowIndex>;

// No value of a column lies outside it. An unknown one counts as `unknown_value`.
struct ValueRange {
    std::int64_t least = 0;
    std::int64_t most = 0;

    bool is_constant() const { return least == most; }
};

// Where one batch comes from. `names` is the column's dictionary, or null.
class BatchSource {
public:
    virtual ~BatchSource() = default;

    virtual std::size_t rows() const = 0;
    virtual std::span<const Job> jobs() = 0;

    // False or nothing for a column that it does not hold ready.
    virtual bool load(Col /*column*/, Dictionary* /*names*/, std::int64_t* /*values*/) { return false; }
    virtual std::optional<ValueRange> range_of(Col /*column*/, Dictionary* /*names*/) { return std::nullopt; }

    // Told of the rows whose measures were loaded, so that the context hears of their damaged summaries.
    virtual void note_measured(RowSpan /*rows*/, JobContext& /*context*/) {}
};

class Batch {
public:
    // Only the `declared` columns may be asked for.
    Batch(const ColumnSet& declared, JobContext& context);

    // `source` must last until the next call.
    void reset(BatchSource& source);

    std::size_t size() const { return source_->rows(); }
    RowSpan all_rows() const { return {all_rows_.data(), size()}; }

    // By row. Those of `rows` are valid.
    const std::int64_t* values(Col column, RowSpan rows);
    std::int64_t value(Col column, RowIndex row) { return values(column, {&row, 1})[row]; }
    std::optional<ValueRange> range_of(Col column);

    Dictionary& names(Col column) { return *columns_[column.index].names; }
    const std::string& name(Col column, RowIndex row) { return names(column)[value(column, row)]; }

    // From a store, the first of these calls rebuilds the records, which costs more than any column.
    const Job& job(RowIndex row) { return source_->jobs()[row]; }
    MeasuredJob measured(RowIndex row) { return {job(row), context_}; }

private:
    struct Column {
        std::vector<std::int64_t> values;  // empty if it is not declared
        std::optional<Dictionary> names;
        Maybe constant;  // that all of `values` hold
    };

    bool load(Col column);
    void derive_measures(RowSpan rows);

    JobContext& context_;
    BatchSource* source_ = nullptr;
    std::array<Column, column_count> columns_;
    std::vector<Col> measures_;  // the declared ones
    ColumnSet is_ready_;
    ColumnSet is_derived_;  // a measure that the source lacks
    std::bitset<most_rows> is_row_derived_;
    std::array<RowIndex, most_rows> all_rows_{};
    std::array<std::string_view, most_rows> texts_;
};

}  // namespace sluice
