#include "app/subcommands.hpp"

#include "app/appfile/appfile_command.hpp"
#include "app/doctor/doctor.hpp"
#include "app/impact/impact_command.hpp"
#include "app/ingest_command.hpp"
#include "app/init/init_command.hpp"
#include "app/mailprog_command.hpp"

namespace sluice {

std::span<const Subcommand> subcommands() {
    static constexpr Subcommand table[] = {
        {"me", "How your own jobs of the last week did", nullptr, Task::me},
        {"top", "Hours, waste, waits, energy and cost, summed by any keys", nullptr, Task::top},
        {"jobs", "One row for each job", nullptr, Task::jobs},
        {"capacity", "Used, unused, idle and down hours, against what the cluster has", nullptr, Task::capacity},
        {"explain", "One job: its figures, and each alert's verdict on it", nullptr, Task::explain},
        {"replay", "Who would have been mailed, week by week", nullptr, Task::replay},
        {"impact", "What changed after users were mailed", run_impact},
        {"telemetry", "One row for each node and GPU in telemetry files", nullptr, Task::telemetry},
        {"ingest", "Add accounting history and telemetry to a store", run_ingest},
        {"appfile", "Write the files that launch sluice on hosts and cards", run_appfile},
        {"mailprog", "For Slurm's MailProg: a job's summary in its end-of-job mail", run_mailprog},
        {"init", "Write a configuration for this site, from Slurm", run_init},
        {"doctor", "Check the configuration, Slurm, telemetry, mail and every rank", run_doctor},
    };
    return table;
}

}  // namespace sluice
