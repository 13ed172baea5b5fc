#include "query/filter_tests.hpp"

#include <fmt/format.h>

#include "model/host_list.hpp"

namespace sluice {
namespace {

// A text has too many values for a dictionary, so it is taken from the record.
Expr text_passes(Col column, const std::function<bool(std::string_view)>& test) {
    if (spec_of(column).type == ColumnSpec::Type::name) return matches(column, test);
    return of_record([column, test](const MeasuredJob& job) { return test(spec_of(column).value_of(job).text); });
}

bool ignores_case(Col column) {
    const auto is_it = [&](const FilterKey& key) {
        return key.ignores_case && key.column.value().index == column.index;
    };
    return std::ranges::any_of(filter_keys(), is_it);
}

Expr is_one_of(Col column, const std::vector<std::string>& values) {
    std::set<std::string, std::less<>> wanted;
    const bool folds = ignores_case(column);
    for (const std::string& value : values) wanted.insert(folds ? lower(value) : value);
    return text_passes(column, [wanted, folds](std::string_view name) {
        return folds ? wanted.contains(lower(name)) : wanted.contains(name);
    });
}

Expr ran_on_one_of(const std::vector<std::string>& nodes) {
    return text_passes(col::node_list, [nodes](std::string_view list) {
        bool is_found = false;
        for_each_host(list,
                      [&](std::string_view node) { is_found |= std::binary_search(nodes.begin(), nodes.end(), node); });
        return is_found;
    });
}

Expr holds(const Condition& condition) {
    using enum Condition::Relation;
    const Col column{condition.column};
    if (spec_of(column).is_text()) {
        const Expr is_it = is_one_of(column, {condition.text});
        return condition.relation == equal
                   ? is_it
                   : text_passes(column, [](std::string_view text) { return !text.empty(); }) && !is_it;
    }
    const Expr is_there = spec_of(column).type == ColumnSpec::Type::reason ? column > 0 : is_known(column);
    switch (condition.relation) {
        case less: return is_there && column < condition.number;
        case at_most: return is_there && column <= condition.number;
        case equal: return is_there && column == condition.number;
        case unequal: return is_there && column != condition.number;
        case at_least: return is_there && column >= condition.number;
        default: return is_there && column > condition.number;
    }
}

}  // namespace

Expr has_id_in(const std::vector<std::string>& ids) {
    constexpr std::size_t most_tested_singly = 8;
    std::set<std::int64_t> numbers;
    for (std::string_view id : ids) numbers.insert(take_digits(id).value_or(0));
    if (numbers.empty()) return 0;
    const auto may_match = [&](Col column) {
        if (numbers.size() > most_tested_singly)
            return !(column < to_real(*numbers.begin()) || column > to_real(*numbers.rbegin()));
        Expr is_any = 0;
        for (const std::int64_t number : numbers) is_any = is_any || column == to_real(number);
        return is_any;
    };
    return (may_match(col::job_number) || may_match(col::raw_id)) &&
           of_record([ids](const MeasuredJob& job) { return has_id_among(job.record(), ids); });
}

std::vector<Test> filter_tests(const Filter& filter) {
    std::vector<Test> tests;
    for (const FilterKey& key : filter_keys()) {
        if (!key.values || (filter.*key.values).empty()) continue;
        const std::vector<std::string>& values = filter.*key.values;
        const Expr passes = key.values == &Filter::jobs    ? has_id_in(values)
                            : key.values == &Filter::nodes ? ran_on_one_of(values)
                                                           : is_one_of(key.column.value_or(col::job_name), values);
        tests.push_back(that(fmt::format("it passes the filter {}", key.key),
                             fmt::format("the filter {} leaves it out", key.key), passes));
    }
    for (const bool of_measures : {false, true}) {
        for (const Condition& condition : filter.conditions) {
            if ((spec_of({condition.column}).origin == ColumnSpec::Origin::measure) == of_measures)
                tests.push_back(that("it passes the filter " + condition.typed,
                                     "the filter " + condition.typed + " leaves it out", holds(condition)));
        }
    }
    return tests;
}

}  // namespace sluice
