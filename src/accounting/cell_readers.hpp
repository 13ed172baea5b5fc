// The parts of RecordParser that read one cell, which the readers of jobs and of steps both inline.
#pragma once

#include <algorithm>

#include "accounting/record_parser.hpp"
#include "accounting/usual_values.hpp"
#include "base/swar.hpp"
#include "model/tres.hpp"

namespace sluice {

// By `quick` if it may be used and knows the spelling, and otherwise by `general`.
template <class Record, class Quick, class General>
[[gnu::always_inline]] inline Maybe value_in(const Record& cells, Field field, Quick quick, General general) {
    const std::string_view text = cells[field];
    if (text.empty()) return std::nullopt;
    const Maybe value = Record::are_in_block ? quick(text) : Maybe{};
    return value ? value : general(text);
}

inline Maybe RecordParser::checked(Field field, Maybe value, std::int64_t most) {
    if (value && *value <= most) return value;
    if (field < bad_field_) {
        bad_field_ = field;
        exceeded_limit_ = value ? most : Maybe{};
    }
    return std::nullopt;
}

template <class Record>
[[gnu::always_inline]] inline Maybe RecordParser::count(const Record& cells, Field field, std::int64_t most) {
    const std::string_view text = cells[field];
    if (text.empty()) return std::nullopt;
    if (Record::are_in_block) {
        const DigitRun digits{text.data()};
        if (digits.length() == text.size() && digits.value() <= most) return digits.value();
    }
    return any_count(text, field, most);
}

template <class Record>
[[gnu::always_inline]] inline Maybe RecordParser::duration_ms(const Record& cells, Field field) {
    return value_in(cells, field, usual_duration_ms, [&](auto text) { return any_duration_ms(text, field); });
}

template <class Record>
[[gnu::always_inline]] inline Maybe RecordParser::time(const Record& cells, Field field) {
    const std::string_view text = cells[field];
    if (const Maybe epoch = times_.usual_seconds(text); epoch > 0) return epoch;
    return text.empty() ? Maybe{} : any_time(text, field);
}

template <class Record>
[[gnu::always_inline]] inline Maybe RecordParser::elapsed_s(const Record& cells, Maybe start, Maybe end) {
    if (const Maybe seconds = count(cells, Field::elapsed_raw, max_elapsed_s)) return seconds;
    if (const Maybe ms = duration_ms(cells, Field::elapsed)) return checked(Field::elapsed, *ms / 1000, max_elapsed_s);
    if (!start || !end) return std::nullopt;
    const std::int64_t suspended_s = duration_ms(cells, Field::suspended).value_or(0) / 1000;
    return checked(Field::end, std::max<std::int64_t>(0, *end - *start - suspended_s), max_elapsed_s);
}

template <class Record>
[[gnu::always_inline]] inline bool RecordParser::read_allocation(const Record& cells, Allocation& allocation) {
    const std::string_view tres = cells[Field::alloc_tres];
    if (const Allocation* known = allocations_.find(tres)) {
        allocation = *known;
        return true;
    }
    if (!Record::are_in_block || !read_usual_allocation(tres, allocation)) {
        const auto parsed = parse_allocation(tres);
        allocation = parsed.value_or(Allocation{});
        if (!parsed) return false;
    }
    allocations_.keep(tres, allocation);
    return true;
}

}  // namespace sluice
