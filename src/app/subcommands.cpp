#include "app/subcommands.hpp"

#include "app/appfile/appfile_command.hpp"
#include "app/doctor/doctor.hpp"
#include "app/ingest_command.hpp"
#include "app/session.hpp"

namespace sluice {

std::span<const Subcommand> subcommands() {
    static constexpr Subcommand table[] = {
        {"jobs", "One row for each job run", run_jobs},
        {"explain", "One job: its figures, and each alert's verdict on it", run_explain},
        {"replay", "Who would have been mailed, week by week", run_replay},
        {"telemetry", "One row for each node and GPU in telemetry files", run_telemetry},
        {"ingest", "Add accounting history and telemetry to a store", run_ingest},
        {"appfile", "Write the files that launch sluice on hosts and cards", run_appfile},
        {"doctor", "Check the configuration, Slurm, telemetry, mail and every rank", run_doctor},
    };
    return table;
}

}  // namespace sluice
