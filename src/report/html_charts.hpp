// The top of the page: headline figures, hours over time, and the heaviest users. All come from two tables of
// --usage-trend, so they agree with that report.
#pragma once

#include <string>

#include "model/table.hpp"

namespace sluice {

struct PageTrends {
    Table by_day;   // and cluster
    Table by_user;  // over all time
};

std::string html_charts(const PageTrends& trends);

}  // namespace sluice
