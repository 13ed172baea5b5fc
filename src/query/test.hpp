// A condition on jobs, with the words in which `sluice explain` tells of it. A report and an explanation run the same
// test, on a batch or on one row, so the two cannot differ.
#pragma once

#include "model/trace.hpp"
#include "query/expression.hpp"

namespace sluice {

// A test whose limit is not set does not apply.
struct Limit {
    Limit(double fixed) : value{fixed} {}
    Limit(std::string_view from_key, std::optional<double> number) : key{from_key}, value{number} {}

    std::string key;
    std::optional<double> value;
};

struct Test {
    std::string subject;
    Expr condition;
    // Of a comparison.
    std::optional<Expr> value = {};
    std::string_view relation = {};
    Limit limit = 0;
    // If set, this column's name takes the place of "{}" in the subject.
    std::optional<Col> named = {};

    bool applies() const { return limit.value.has_value(); }

    // Gives its outcome.
    bool trace(Batch& batch, RowIndex row, Trace& into) const;
};

Test that(std::string subject, const Expr& condition);
Test above(std::string subject, const Expr& value, const Limit& limit);
Test at_least(std::string subject, const Expr& value, const Limit& limit);
Test below(std::string subject, const Expr& value, const Limit& limit);
Test at_most(std::string subject, const Expr& value, const Limit& limit);

// `subject` has "{}" for the name in `column`.
Test name_is(Col column, std::string subject, const Expr& condition);

}  // namespace sluice
