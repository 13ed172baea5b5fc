// Works an expression out for a batch: its values, its bounds, and the rows that pass it.
#include <limits>

#include "query/expression_node.hpp"

namespace sluice {
namespace {

using Node = Expr::Node;
using Kind = Node::Kind;
using Rule = Node::Rule;
using Values = std::array<double, most_rows>;

constexpr Bounds any_value{-std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};

Bounds condition_bounds(bool always_holds, bool never_holds) {
    return {truth(always_holds), truth(!never_holds)};
}

template <class Convert>
void gather(const RowFrame& frame, Col column, double* values, Convert convert) {
    const std::int64_t* by_row = frame.batch.values(column, frame.rows);
    for (const RowIndex row : frame.rows) *values++ = convert(by_row[row]);
}

double known_or_zero(std::int64_t value) {
    return static_cast<double>(std::max<std::int64_t>(value, 0));
}

Bounds column_bounds(const Node& node, Batch& batch) {
    const auto range = batch.range_of(node.column);
    if (node.kind == Kind::column)
        return range ? Bounds{known_or_zero(range->least), known_or_zero(range->most)} : Bounds{0, any_value.most};
    if (!range) return {0, 1};
    if (node.kind == Kind::known) return condition_bounds(range->least >= 0, range->most < 0);
    if (!range->is_constant()) return {0, 1};
    const double answer = node.answers_for(batch.names(node.column))[range->least];
    return {answer, answer};
}

Bounds operation_bounds(const Node& node, Batch& batch) {
    std::array<Bounds, 3> of{};
    for (std::size_t i = 0; i < node.operands.size(); ++i) of[i] = node.operands[i].bounds(batch);
    const auto [a, b, c] = of;
    if (a.is_constant() && b.is_constant() && c.is_constant()) {
        double value = a.least;
        node.kernel(&value, &of[1].least, &of[2].least, 1);
        return {value, value};
    }
    switch (node.rule) {
        case Rule::less: return condition_bounds(a.most < b.least, a.least >= b.most);
        case Rule::at_most: return condition_bounds(a.most <= b.least, a.least > b.most);
        case Rule::equal: return condition_bounds(false, a.most < b.least || a.least > b.most);
        case Rule::negation: return condition_bounds(false, a.least > 0 || a.most < 0);
        case Rule::either: return {std::max(a.least, b.least), std::max(a.most, b.most)};
        case Rule::product: {
            const auto is_zero = [](Bounds each) { return each.is_constant() && each.least == 0; };
            return is_zero(a) || is_zero(b) ? Bounds{0, 0} : any_value;
        }
        default: return any_value;
    }
}

// `kept` may be where the rows are now.
template <class Passes>
std::size_t keep_if(RowSpan rows, RowIndex* kept, Passes passes) {
    std::size_t count = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const RowIndex row = rows[i];
        kept[count] = row;
        count += passes(i, row) ? 1U : 0U;
    }
    return count;
}

// Most tests ask only whether a column lies in an interval, or outside it, which needs no real numbers.
struct ColumnInterval {
    Col column;
    double least;
    double most;
    bool is_outside = false;
};

std::optional<ColumnInterval> interval_of(const Node& node) {
    if (node.kind == Kind::column) return ColumnInterval{node.column, 0, 0, true};
    if (node.rule == Rule::negation) {
        std::optional<ColumnInterval> inner = interval_of(node.operands[0].node());
        if (inner) inner->is_outside = !inner->is_outside;
        return inner;
    }
    if (node.rule != Rule::less && node.rule != Rule::at_most && node.rule != Rule::equal) return std::nullopt;
    const Node& a = node.operands[0].node();
    const Node& b = node.operands[1].node();
    const bool is_strict = node.rule == Rule::less;
    if (a.kind == Kind::column && b.kind == Kind::constant) {
        return ColumnInterval{a.column, node.rule == Rule::equal ? std::ceil(b.constant) : 0,
                              is_strict ? std::ceil(b.constant) - 1 : std::floor(b.constant)};
    }
    if (a.kind != Kind::constant || b.kind != Kind::column || node.rule == Rule::equal) return std::nullopt;
    return ColumnInterval{b.column, is_strict ? std::floor(a.constant) + 1 : std::ceil(a.constant), any_value.most};
}

std::size_t keep_by_interval(const RowFrame& frame, const ColumnInterval& interval, RowIndex* kept) {
    const std::int64_t* values = frame.batch.values(interval.column, frame.rows);
    return keep_if(frame.rows, kept,
                   [values, least = round_even(interval.least), most = round_even(interval.most),
                    is_outside = interval.is_outside](std::size_t, RowIndex row) {
                       const std::int64_t value = std::max<std::int64_t>(0, values[row]);
                       return (value == std::min(std::max(value, least), most) && least <= most) != is_outside;
                   });
}

}  // namespace

void Expr::evaluate(const RowFrame& frame, double* values) const {
    const Node& node = *node_;
    const std::size_t count = frame.rows.size();
    switch (node.kind) {
        case Kind::constant: std::fill_n(values, count, node.constant); return;
        case Kind::part_from: std::copy_n(frame.part_from, count, values); return;
        case Kind::part_to: std::copy_n(frame.part_to, count, values); return;
        case Kind::column:
            return gather(frame, node.column, values, [](std::int64_t value) { return known_or_zero(value); });
        case Kind::known:
            return gather(frame, node.column, values, [](std::int64_t value) { return truth(value >= 0); });
        case Kind::matches: {
            // Reading the column may add names.
            frame.batch.values(node.column, frame.rows);
            const double* answers = node.answers_for(frame.batch.names(node.column));
            return gather(frame, node.column, values, [&](std::int64_t code) { return answers[code]; });
        }
        case Kind::record: {
            Values second;
            node.operands[0].evaluate(frame, values);
            node.operands[1].evaluate(frame, second.data());
            for (std::size_t i = 0; i < count; ++i)
                values[i] = node.of_record(frame.batch.measured(frame.rows[i]), values[i], second[i]);
            return;
        }
        case Kind::operation: break;
    }
    constexpr std::size_t rows_worth_bounds = 64;
    const Bounds known = count < rows_worth_bounds ? any_value : bounds(frame.batch);
    if (known.is_constant()) return std::fill(values, values + count, known.least);
    Values second;
    Values third;
    const std::size_t operands = node.operands.size();
    node.operands[0].evaluate(frame, values);
    if (operands > 1) node.operands[1].evaluate(frame, second.data());
    if (operands > 2) node.operands[2].evaluate(frame, third.data());
    node.kernel(values, operands > 1 ? second.data() : values, operands > 2 ? third.data() : values, count);
}

double Expr::value_at(Batch& batch, RowIndex row) const {
    double value = 0;
    evaluate({batch, {&row, 1}}, &value);
    return value;
}

Bounds Expr::bounds(Batch& batch) const {
    if (node_->kind == Kind::constant) return {node_->constant, node_->constant};
    if (node_->kind == Kind::operation) return operation_bounds(*node_, batch);
    return node_->has_column() ? column_bounds(*node_, batch) : any_value;
}

std::size_t Expr::keep_rows(const RowFrame& frame, RowIndex* kept) const {
    if (frame.rows.empty()) return 0;
    if (const Bounds known = bounds(frame.batch); known.is_constant() || known.least > 0) {
        if (known.most == 0) return 0;
        if (kept != frame.rows.data()) std::copy(frame.rows.begin(), frame.rows.end(), kept);
        return frame.rows.size();
    }
    if (node_->rule == Rule::product) {
        const std::size_t count = node_->operands[0].keep_rows(frame, kept);
        return node_->operands[1].keep_rows({frame.batch, {kept, count}}, kept);
    }
    if (const auto interval = interval_of(*node_)) return keep_by_interval(frame, *interval, kept);
    Values values;
    evaluate(frame, values.data());
    return keep_if(frame.rows, kept, [&](std::size_t i, RowIndex) { return values[i] != 0; });
}

}  // namespace sluice
