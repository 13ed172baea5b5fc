// The output of `sluice jobs` and `sluice telemetry`.
#pragma once

#include <functional>
#include <vector>

#include "base/output.hpp"
#include "base/zone.hpp"
#include "model/gpu_row.hpp"
#include "model/row.hpp"
#include "report/format.hpp"

namespace sluice {

// Visits all rows, each time it is called.
template <class Row>
using Rows = std::function<void(const std::function<void(const Row&)>&)>;

void write_job_rows(const Rows<Row>& rows, Format format, Output& output);
void write_gpu_rows(const std::vector<GpuRow>& rows, Format format, const Zone& zone, Output& output);

}  // namespace sluice
