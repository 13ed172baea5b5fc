// Arithmetic and conditions on columns, such as `col::cores / col::gpus > 12`, worked out for many rows at once.
//
// Every value is a real number, and a condition is 0 or 1. An unknown value reads as 0, so ask `is_known` where that
// matters. Division by 0 gives 0. Each row is worked out by itself, so the result does not depend on the batches.
#pragma once

#include <functional>
#include <memory>
#include <set>

#include "model/batch.hpp"
#include "model/rounding.hpp"

namespace sluice {

// The rows that a query is looking at. After a spread, a row stands once for each of its parts.
struct RowFrame {
    Batch& batch;
    RowSpan rows;
    // By place in `rows`, after a spread.
    const double* part_from = nullptr;
    const double* part_to = nullptr;
};

// No value of an expression in this batch lies outside them.
struct Bounds {
    double least;
    double most;

    bool is_constant() const { return least == most; }
};

class Expr {
public:
    struct Node;

    Expr(Col column);
    Expr(double constant);
    explicit Expr(std::shared_ptr<const Node> node) : node_{std::move(node)} {}

    // `values` gets one for each of the frame's rows.
    void evaluate(const RowFrame& frame, double* values) const;
    double value_at(Batch& batch, RowIndex row) const;

    // From the ranges of the columns alone, which lets a store skip what cannot matter.
    Bounds bounds(Batch& batch) const;

    // Writes the rows for which it is not 0 to `kept`, which may be where they are now, and gives their number.
    std::size_t keep_rows(const RowFrame& frame, RowIndex* kept) const;

    void add_columns_to(ColumnSet& columns) const;

    // If it is a column or the product of two, these; a sum of that needs no real numbers.
    std::vector<Col> factors() const;

    const Node& node() const { return *node_; }
    // If it is the same for every job, whatever the batch.
    std::optional<double> constant() const;

private:
    std::shared_ptr<const Node> node_;
};

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator*(const Expr& a, const Expr& b);
Expr operator/(const Expr& a, const Expr& b);
Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);
Expr operator==(const Expr& a, const Expr& b);
Expr operator!=(const Expr& a, const Expr& b);
// Of conditions.
Expr operator&&(const Expr& a, const Expr& b);
Expr operator||(const Expr& a, const Expr& b);
Expr operator!(const Expr& condition);

Expr lesser(const Expr& a, const Expr& b);
Expr greater(const Expr& a, const Expr& b);
Expr when(const Expr& condition, const Expr& then, const Expr& otherwise);

// As `round_even` and `round_to` do it.
Expr rounded(const Expr& value);
Expr to_tenths(const Expr& value);
Expr rounded_up(const Expr& value);
Expr rounded_down(const Expr& value);

// `whole` x `part` / `all` of integers, rounded down, with no error on the way.
Expr share_of(const Expr& whole, const Expr& part, const Expr& all);

Expr is_known(Col column);

// Of a column of names. `test` is asked once for each name.
Expr matches(Col column, std::function<bool(std::string_view)> test);
Expr is_named(Col column, std::string_view name);
Expr is_in(Col column, std::set<std::string, std::less<>> names);

// Of a column of enumerators.
template <class Enum>
Expr is(Col column, Enum value) {
    return column == static_cast<double>(value);
}

// For what no column holds. It needs the job's whole record, so put it behind tests that few rows pass.
Expr of_record(std::function<double(const MeasuredJob&)> value);
// The same with two more values of the row.
Expr of_record(std::function<double(const MeasuredJob&, double, double)> value, const Expr& a, const Expr& b);

// The ends of a row's part, after a spread.
Expr part_from();
Expr part_to();

}  // namespace sluice
