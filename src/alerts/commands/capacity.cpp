#include "alerts/kind.hpp"

namespace sluice {

AlertKind capacity_command() {
    return {.flag = "capacity", .help = "", .title = "Capacity", .make = nullptr};
}

}  // namespace sluice
