// What `sluice impact` measures of each user in each week: the use of the resource that an alert is about.
#pragma once

#include <string_view>

#include "alerts/kind.hpp"

namespace sluice {

struct AlertResource {
    enum class Kind : std::uint8_t { cpu, gpu, memory, cpu_time, gpu_time };

    Kind kind;
    std::string_view efficiency;  // as a report names it
    std::string_view unused;
};

AlertResource resource_of(const AlertKind& alert);

// Over the jobs of the section's scope that started in the seven days before now. Its finding has the columns `user`,
// `measured_hours` and `used_hours`.
AlertSection weekly_use_of(const AlertSection& alert);

}  // namespace sluice
