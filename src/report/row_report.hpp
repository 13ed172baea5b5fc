// The output of `sluice jobs` and `sluice telemetry`.
#pragma once

#include <functional>
#include <vector>

#include "base/output.hpp"
#include "base/zone.hpp"
#include "model/gpu_row.hpp"
#include "model/row.hpp"
#include "report/format.hpp"
#include "report/plain_table.hpp"
#include "report/record_writer.hpp"

namespace sluice {

// For programs.
Datum datum_of(const Row& row, Col column);

// Without `columns`, programs get all that are listed, and people a choice of them.
void write_job_rows(const Rows<Row>& rows, const std::vector<Col>& columns, Format format, const Zone& zone,
                    const Terminal& terminal, Output& output);
void write_gpu_rows(const std::vector<GpuRow>& rows, Format format, const Zone& zone, const Terminal& terminal,
                    Output& output);

}  // namespace sluice
