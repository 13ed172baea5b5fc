// The checks of `sluice doctor` that rank 0 makes by itself. None throws for a fault that it finds.
#pragma once

#include <vector>

#include "app/setup.hpp"
#include "engine/run.hpp"
#include "model/checks.hpp"

namespace sluice {

struct CheckedSetup {
    Setup setup;            // with every enabled section that is in order
    bool has_site = false;  // there is a configuration, and its top level could be read
};

// A fault in the command line is an Error.
CheckedSetup check_config(const CommandLine& line, Log& log, std::vector<Check>& checks);

// Templates, addresses, LDAP and the mail server.
void check_mail(const Setup& setup, std::vector<Check>& checks);

// The mail history and the state of cancelling.
void check_storage(const Setup& setup, std::vector<Check>& checks);

// False if sacct is needed and cannot be used.
bool check_sacct(const Setup& setup, const Tick& tick, std::vector<Check>& checks);
void check_prometheus(const Setup& setup, const Tick& tick, std::vector<Check>& checks);
void check_exporters(const Setup& setup, const Tick& tick, std::vector<Check>& checks);

// `outcome` is that of `sluice jobs` with the setup's sections.
void check_jobs(Outcome& outcome, const CommandLine& line, const Setup& setup, std::vector<Check>& checks);
void check_labels(Outcome& outcome, const CommandLine& line, const Setup& setup, std::vector<Check>& checks);

// Bad records are a warning, or with --fail-on-bad-records a failure.
void check_rejected(const Faults& rejected, const CommandLine& line, const Checker& checker);

// Shorter jobs may end before anything has sampled them.
constexpr std::int64_t least_sampled_s = 60;

}  // namespace sluice
