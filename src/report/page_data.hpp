// The sums from which the page's script draws its views, and their JSON, whose size is bounded.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/zone.hpp"
#include "model/selection.hpp"
#include "model/table.hpp"

namespace sluice {

struct PageData {
    std::map<std::string, Table> tables;  // by the script's names for them; the rows that matter most come first
    std::vector<std::string> notes;
    std::string scope;           // sentences, if it is not of all jobs
    std::string period_unit;     // "day", "week" or "month"
    std::optional<Window> span;  // that the hours are of
    std::string why_no_capacity;
};

// It has no "<", so it can stand in a script element.
std::string page_json(const PageData& page, const Zone& zone);

}  // namespace sluice
