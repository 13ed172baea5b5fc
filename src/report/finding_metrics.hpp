// Findings as numbers for monitoring. What is unknown gets no series.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "model/finding.hpp"
#include "report/metrics.hpp"

namespace sluice {

// The rows that the alerts flag, and the users beyond num_top_users. An overview has none.
std::int64_t count_found(const std::vector<Finding>& findings);

void add_alert_metrics(const std::vector<Finding>& findings, Metrics& metrics);

// Of `top` or `capacity`: the keys become labels, and each other column a metric in its base unit.
void add_table_metrics(std::string_view command, const Table& table, Metrics& metrics);

}  // namespace sluice
