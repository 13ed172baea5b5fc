// What people type: a time, the name of a job's output, or the value of a filter such as --where. The first byte picks.
#include <cmath>

#include "base/typed_time.hpp"
#include "fuzz/target.hpp"
#include "model/filter.hpp"

namespace sluice {
namespace {

constexpr std::int64_t typed_at = 1'773'144'000;

Filter filter_of(const FilterKey& key, std::string_view text) {
    const auto typed = [&](const FilterKey& each) {
        return TypedFilter{&each == &key ? std::string{text} : "", "key"};
    };
    return parse_filter(typed, new_york(), typed_at);
}

// A report shows each test as it was typed, and that text means the same when it is typed again.
void read_filter(const FilterKey& key, std::string_view text) {
    const Filter filter = filter_of(key, text);
    require(filter.conditions.empty() || !filter.is_empty());
    filter.tests_measures();
    for (const Condition& test : filter.conditions) {
        require(std::isfinite(test.number));
        const std::vector<Condition> again = filter_of(key, test.typed).conditions;
        require(again.size() == 1 && again[0].column == test.column && again[0].relation == test.relation);
        require(again[0].number == test.number && again[0].text == test.text);
    }
}

}  // namespace

void fuzz(std::string_view bytes) {
    const std::size_t choice = take_choice(bytes, filter_keys().size() + 1);
    if (choice > 0) return read_filter(filter_keys()[choice - 1], bytes);
    if (const auto time = read_typed_time(bytes, new_york(), typed_at))
        require(!time->end || *time->end >= time->start);
    if (const auto id = job_id_in(bytes)) require(job_id_in(*id) == id);
}

}  // namespace sluice
