// The list of alerts. Each is defined in its own file.
#include "alerts/alert.hpp"

namespace sluice {

AlertKind low_gpu_efficiency();
AlertKind low_gpu_efficiencies();
AlertKind low_cpu_efficiency();
AlertKind low_cpu_efficiencies();

const std::vector<AlertKind>& alert_kinds() {
    static const std::vector<AlertKind> kinds{
        low_gpu_efficiency(),
        low_gpu_efficiencies(),
        low_cpu_efficiency(),
        low_cpu_efficiencies(),
    };
    return kinds;
}

}  // namespace sluice
