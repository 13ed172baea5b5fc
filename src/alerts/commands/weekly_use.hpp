// What `sluice impact` measures of each user in each week: the use of the resource that an alert is about.
#pragma once

#include <string_view>

#include "alerts/kind.hpp"

namespace sluice {

// As the report of `sluice impact` has them.
struct MeasureNames {
    std::string_view efficiency;
    std::string_view unused;
};

MeasureNames names_of(Wasted wasted);

// Over the jobs of the section's scope that started in the seven days before now. Its finding has the columns `user`,
// `measured_hours` and `used_hours`.
AlertSection weekly_use_of(const AlertSection& alert);

}  // namespace sluice
