// --dump-files: the selected jobs as the two CSV files that JDS writes, with the users' names replaced.
#pragma once

#include <cstdint>

#include "report/row_report.hpp"

namespace sluice {

// Writes DEBUG_RAW.csv and DEBUG_DF.csv in the working directory.
void write_debug_files(const Rows<Row>& rows, std::int64_t now, Maybe counted_from);

}  // namespace sluice
