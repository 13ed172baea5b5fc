// What to tell the user about exporter text that gives no sample.
#pragma once

#include <string>
#include <string_view>

#include "base/time_reader.hpp"
#include "telemetry/exporter/exposition.hpp"

namespace sluice {

// For a line that the reader has refused.
std::string fault_in_sample(std::string_view line, TimeReader& times);

// Watches a file's series, in case none of them has a known metric.
class UnknownMetrics {
public:
    void note(const Exposed& exposed, bool is_known);

    // Empty if a metric was known, or there was none at all.
    std::string problem() const;

private:
    bool has_known_ = false;
    std::string first_;
    std::string first_of_a_gpu_;
};

}  // namespace sluice
