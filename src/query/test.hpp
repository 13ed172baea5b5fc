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
    std::string otherwise = {};  // what is so if a condition does not hold
    Reach reach = Reach::threshold;

    bool applies() const { return limit.value.has_value(); }

    // Gives its outcome.
    bool trace(Batch& batch, RowIndex row, Trace& into) const;
};

// Without `otherwise`, for a test that no explanation shows.
Test that(std::string subject, const Expr& condition);
Test that(std::string subject, std::string otherwise, const Expr& condition);
Test above(std::string subject, const Expr& value, const Limit& limit);
Test at_least(std::string subject, const Expr& value, const Limit& limit);
Test below(std::string subject, const Expr& value, const Limit& limit);
Test at_most(std::string subject, const Expr& value, const Limit& limit);

// Both texts have "{}" for the name in `column`.
Test name_is(Col column, std::string subject, std::string otherwise, const Expr& condition);

// Marks a test whose failure `sluice explain` only counts, or tells once for all sections.
Test bounding(Reach reach, Test test);

}  // namespace sluice
