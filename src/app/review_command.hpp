// `sluice JOBID` and `sluice me`, from the rows that the run gathered.
#pragma once

#include "app/setup.hpp"
#include "base/log.hpp"
#include "base/output.hpp"
#include "engine/run.hpp"
#include "report/terminal.hpp"

namespace sluice {

// An id that names no job is an Error if none does. Otherwise it is logged, and added to the outcome's failures.
void write_reviews(Outcome& outcome, const CommandLine& line, const Setup& setup, const Terminal& terminal, Log& log,
                   Output& output);

}  // namespace sluice
