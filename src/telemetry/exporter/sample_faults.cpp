#include "telemetry/exporter/sample_faults.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace sluice {

std::string fault_in_sample(std::string_view line, TimeReader& times) {
    const auto exposed = parse_sample(line);
    const auto labels = exposed ? parse_labels(exposed->labels, exposed->name) : std::nullopt;
    if (!labels) return fmt::format("{} is not a whole sample", excerpt(line));
    if (!exposed->time.empty() && !times.milliseconds(exposed->time)) {
        return fmt::format("the time stamp after {} cannot be {}; write the milliseconds since 1970",
                           excerpt(exposed->name), excerpt(exposed->time));
    }
    if (labels->gpu_key().empty())
        return fmt::format("{} has no label that names its GPU; keep the label gpu or uuid", excerpt(exposed->name));
    return fmt::format("{} has no time stamp after its value", excerpt(line));
}

void UnknownMetrics::note(const Exposed& exposed, bool is_known) {
    has_known_ |= is_known;
    if (has_known_ || !first_of_a_gpu_.empty()) return;
    if (first_.empty()) first_ = exposed.name;
    if (!parse_labels(exposed.labels, exposed.name).value_or(Labels{}).gpu_key().empty())
        first_of_a_gpu_ = exposed.name;
}

std::string UnknownMetrics::problem() const {
    if (has_known_ || first_.empty()) return "";
    if (first_of_a_gpu_.empty()) {
        return fmt::format(
            "no metric in it is known (the first is {}), and none has a label such as gpu or uuid; "
            "save the scrapes of a GPU exporter, such as dcgm-exporter",
            excerpt(first_));
    }
    return fmt::format(
        "no metric in it is known; if {} is the GPU's utilization in percent, put "
        "\"telemetry-metrics: {{{}: 'utilization:percent'}}\" in the configuration",
        excerpt(first_of_a_gpu_), printable(first_of_a_gpu_));
}

}  // namespace sluice
