// What a run tells the administrator besides its results: what was read, what was skipped, and why a result is empty.
#pragma once

#include <cstdint>
#include <string>

#include "app/command_line.hpp"
#include "app/setup.hpp"
#include "base/log.hpp"
#include "engine/run.hpp"

namespace sluice {

// "FILE, byte N: REASON".
std::string located(const Fault& fault);

// "1.2 MB", in powers of 1000.
std::string size_text(std::uint64_t bytes);

// Empty unless some jobs stand in the input in two time zones.
std::string zone_warning(const ReadTotals& read);

// With --fail-on-bad-records, a bad record is an Error here.
void log_summary(const Outcome& outcome, const CommandLine& line, const Setup& setup, Log& log);

// Why no job was selected; empty if some were.
std::string why_no_jobs(const Outcome& outcome, const Request& request);

}  // namespace sluice
