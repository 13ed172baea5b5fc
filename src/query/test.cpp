#include "query/test.hpp"

namespace sluice {

bool Test::trace(Batch& batch, RowIndex row, Trace& into) const {
    TracedCheck check{.subject = subject, .passed = condition.value_at(batch, row) != 0};
    if (value)
        check = {subject, value->value_at(batch, row), std::string{relation}, limit.key, limit.value, check.passed};
    if (!check.passed) check.otherwise = otherwise;
    check.reach = reach;
    for (std::string* text : {&check.subject, &check.otherwise}) {
        if (named && !text->empty()) text->replace(text->find("{}"), 2, batch.name(*named, row));
    }
    into.add(check);
    return check.passed;
}

Test that(std::string subject, const Expr& condition) {
    return {std::move(subject), condition};
}

Test that(std::string subject, std::string otherwise, const Expr& condition) {
    return {.subject = std::move(subject), .condition = condition, .otherwise = std::move(otherwise)};
}

Test above(std::string subject, const Expr& value, const Limit& limit) {
    return {std::move(subject), value > limit.value.value_or(0), value, ">", limit};
}

Test at_least(std::string subject, const Expr& value, const Limit& limit) {
    return {std::move(subject), value >= limit.value.value_or(0), value, ">=", limit};
}

Test below(std::string subject, const Expr& value, const Limit& limit) {
    return {std::move(subject), value < limit.value.value_or(0), value, "<", limit};
}

Test at_most(std::string subject, const Expr& value, const Limit& limit) {
    return {std::move(subject), value <= limit.value.value_or(0), value, "<=", limit};
}

Test name_is(Col column, std::string subject, std::string otherwise, const Expr& condition) {
    return {.subject = std::move(subject), .condition = condition, .named = column, .otherwise = std::move(otherwise)};
}

Test bounding(Reach reach, Test test) {
    test.reach = reach;
    return test;
}

}  // namespace sluice
