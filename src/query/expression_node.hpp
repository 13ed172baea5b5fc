// One step of an expression, for the files that build and run them.
#pragma once

#include "query/expression.hpp"

namespace sluice {

struct Expr::Node {
    enum class Kind : std::uint8_t { constant, column, known, matches, record, part_from, part_to, operation };
    // What `bounds` can tell about an operation whose operands are not all constant.
    enum class Rule : std::uint8_t { none, less, at_most, equal, product, either, negation };
    // Puts its result in place of the first operand.
    using Kernel = void (*)(double* a, const double* b, const double* c, std::size_t count);

    Kind kind = Kind::constant;
    double constant = 0;
    Col column{};
    Kernel kernel = nullptr;
    Rule rule = Rule::none;
    std::vector<Expr> operands = {};
    std::function<bool(std::string_view)> name_test = {};
    std::function<double(const MeasuredJob&, double, double)> of_record = {};
    mutable std::vector<double> answers = {};  // of `name_test`, by code

    bool has_column() const { return kind == Kind::column || kind == Kind::known || kind == Kind::matches; }

    const double* answers_for(const Dictionary& names) const {
        while (answers.size() < names.size()) answers.push_back(name_test(names[std::ssize(answers)]) ? 1 : 0);
        return answers.data();
    }
};

constexpr double truth(bool holds) {
    return holds ? 1 : 0;
}

}  // namespace sluice
