// `sluice JOBID` and `sluice me`, from the rows that the run gathered.
#pragma once

#include "app/setup.hpp"
#include "base/output.hpp"
#include "engine/run.hpp"
#include "report/terminal.hpp"

namespace sluice {

void write_reviews(Outcome& outcome, const CommandLine& line, const Setup& setup, const Terminal& terminal,
                   Output& output);

}  // namespace sluice
