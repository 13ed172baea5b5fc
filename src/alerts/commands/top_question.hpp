// What `sluice top` is asked: the keys `by`, `columns` and `sort` of its section, checked.
#pragma once

#include "alerts/commands/usage.hpp"

namespace sluice {

struct TopKey {
    std::string_view name;
    std::string_view header;
    Field field;                     // that it needs, unless that is `unused`
    std::optional<Col> column = {};  // of names; without one it is a period
    Calendar::Unit unit = Calendar::Unit::day;
};

std::vector<std::string> top_key_names();

class TopQuestion {
public:
    explicit TopQuestion(const Section& section);

    // As UsageColumn::Needs.
    int needs() const;

    std::vector<const TopKey*> by;
    std::vector<Col> key;  // those of `by` that are names
    const TopKey* period = nullptr;
    std::vector<const UsageColumn*> columns;
    std::vector<std::size_t> sort;  // places in a row, which has `by` and then `columns`

private:
    void add_key(const TopKey& added);
    std::optional<std::size_t> place_of_key(std::string_view name) const;
    // It is added if it is new.
    std::size_t place_of_column(std::string_view name, std::string_view option);
};

}  // namespace sluice
