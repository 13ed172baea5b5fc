// Builds expressions. evaluation.cpp runs them.
#include "query/expression_node.hpp"

namespace sluice {
namespace {

using Node = Expr::Node;
using Kind = Node::Kind;
using Rule = Node::Rule;

Expr make(Node node) {
    return Expr{std::make_shared<const Node>(std::move(node))};
}

// `Operation` takes three numbers, of which it may ignore the last ones.
template <class Operation>
Expr operation(std::vector<Expr> operands, Operation /*operation*/, Rule rule = Rule::none) {
    const Node::Kernel kernel = [](double* a, const double* b, const double* c, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) a[i] = Operation{}(a[i], b[i], c[i]);
    };
    std::array<double, 3> constants{};
    std::size_t count = 0;
    for (; count < operands.size() && operands[count].constant(); ++count)
        constants[count] = *operands[count].constant();
    if (count == operands.size()) return Operation{}(constants[0], constants[1], constants[2]);
    return make({.kind = Kind::operation, .kernel = kernel, .rule = rule, .operands = std::move(operands)});
}

}  // namespace

Expr::Expr(Col column) : Expr{make({.kind = Kind::column, .column = column})} {}
Expr::Expr(double constant) : Expr{make({.constant = constant})} {}

void Expr::add_columns_to(ColumnSet& columns) const {
    if (node_->has_column()) columns.set(node_->column.index);
    for (const Expr& operand : node_->operands) operand.add_columns_to(columns);
}

std::optional<double> Expr::constant() const {
    return node_->kind == Kind::constant ? std::optional{node_->constant} : std::nullopt;
}

std::vector<Col> Expr::factors() const {
    if (node_->kind == Kind::column) return {node_->column};
    const auto is_column = [](const Expr& each) { return each.node_->kind == Kind::column; };
    if (node_->rule != Rule::product || !std::all_of(node_->operands.begin(), node_->operands.end(), is_column))
        return {};
    return {node_->operands[0].node_->column, node_->operands[1].node_->column};
}

Expr operator+(const Expr& a, const Expr& b) {
    return operation({a, b}, [](double x, double y, double) { return x + y; });
}

Expr operator-(const Expr& a, const Expr& b) {
    if (b.constant() == 0) return a;
    return operation({a, b}, [](double x, double y, double) { return x - y; });
}

Expr operator*(const Expr& a, const Expr& b) {
    if (a.constant() == 0 || b.constant() == 1) return a;
    if (b.constant() == 0 || a.constant() == 1) return b;
    return operation(
        {a, b}, [](double x, double y, double) { return x * y; }, Rule::product);
}

Expr operator/(const Expr& a, const Expr& b) {
    return operation({a, b}, [](double x, double y, double) { return y == 0 ? 0 : x / y; });
}

Expr operator<(const Expr& a, const Expr& b) {
    return operation(
        {a, b}, [](double x, double y, double) { return truth(x < y); }, Rule::less);
}

Expr operator<=(const Expr& a, const Expr& b) {
    return operation(
        {a, b}, [](double x, double y, double) { return truth(x <= y); }, Rule::at_most);
}

Expr operator==(const Expr& a, const Expr& b) {
    return operation(
        {a, b}, [](double x, double y, double) { return truth(x == y); }, Rule::equal);
}

Expr operator>(const Expr& a, const Expr& b) {
    return b < a;
}

Expr operator>=(const Expr& a, const Expr& b) {
    return b <= a;
}

Expr operator!=(const Expr& a, const Expr& b) {
    return !(a == b);
}

Expr operator&&(const Expr& a, const Expr& b) {
    return a * b;
}

Expr operator||(const Expr& a, const Expr& b) {
    return greater(a, b);
}

Expr operator!(const Expr& condition) {
    return operation(
        {condition}, [](double x, double, double) { return truth(x == 0); }, Rule::negation);
}

Expr lesser(const Expr& a, const Expr& b) {
    return operation({a, b}, [](double x, double y, double) { return std::min(x, y); });
}

Expr greater(const Expr& a, const Expr& b) {
    return operation(
        {a, b}, [](double x, double y, double) { return std::max(x, y); }, Rule::either);
}

Expr when(const Expr& condition, const Expr& then, const Expr& otherwise) {
    return operation({condition, then, otherwise}, [](double x, double y, double z) { return x != 0 ? y : z; });
}

Expr rounded(const Expr& value) {
    return operation({value}, [](double x, double, double) { return std::rint(x); });
}

Expr to_tenths(const Expr& value) {
    return operation({value}, [](double x, double, double) { return round_to(x, 1); });
}

Expr rounded_up(const Expr& value) {
    return operation({value}, [](double x, double, double) { return std::ceil(x); });
}

Expr rounded_down(const Expr& value) {
    return operation({value}, [](double x, double, double) { return std::floor(x); });
}

Expr share_of(const Expr& whole, const Expr& part, const Expr& all) {
    return operation({whole, part, all}, [](double x, double y, double z) {
        return y == z ? x : z < 1 ? 0 : to_real(Wide{round_even(x)} * round_even(y) / round_even(z));
    });
}

Expr is_known(Col column) {
    return make({.kind = Kind::known, .column = column});
}

Expr matches(Col column, std::function<bool(std::string_view)> test) {
    return make({.kind = Kind::matches, .column = column, .name_test = std::move(test)});
}

Expr is_named(Col column, std::string_view name) {
    return matches(column, [wanted = std::string{name}](std::string_view each) { return each == wanted; });
}

Expr is_in(Col column, std::set<std::string, std::less<>> names) {
    if (names.empty()) return 0;
    return matches(column, [listed = std::move(names)](std::string_view each) { return listed.contains(each); });
}

Expr of_record(std::function<double(const MeasuredJob&)> value) {
    return of_record([value = std::move(value)](const MeasuredJob& job, double, double) { return value(job); }, 0, 0);
}

Expr of_record(std::function<double(const MeasuredJob&, double, double)> value, const Expr& a, const Expr& b) {
    return make({.kind = Kind::record, .operands = {a, b}, .of_record = std::move(value)});
}

Expr part_from() {
    return make({.kind = Kind::part_from});
}

Expr part_to() {
    return make({.kind = Kind::part_to});
}

}  // namespace sluice
