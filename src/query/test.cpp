#include "query/test.hpp"

namespace sluice {

bool Test::trace(Batch& batch, RowIndex row, Trace& into) const {
    TracedCheck check{.subject = subject, .passed = condition.value_at(batch, row) != 0};
    if (named) check.subject.replace(subject.find("{}"), 2, batch.name(*named, row));
    if (value)
        check = {subject, value->value_at(batch, row), std::string{relation}, limit.key, limit.value, check.passed};
    into.add(check);
    return check.passed;
}

Test that(std::string subject, const Expr& condition) {
    return {std::move(subject), condition};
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

Test name_is(Col column, std::string subject, const Expr& condition) {
    return {.subject = std::move(subject), .condition = condition, .named = column};
}

}  // namespace sluice
