// The command line of `sluice`, as typed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <map>
#include "alerts/kind.hpp"
#include "base/log.hpp"
#include "engine/request.hpp"
#include "report/format.hpp"

namespace sluice {

class ArgumentParser;

struct CommandLine {
    std::optional<std::string> help;  // if set, print this and do nothing else
    Task task = Task::alerts;
    std::vector<const AlertKind*> alerts;  // in the order in which they run

    bool takes_all_alerts = false;  // none was named, so a missing section is no mistake
    std::vector<std::string> job_ids;

    std::string config_file;
    std::vector<std::string> inputs;
    std::string fields;
    std::string delimiter;
    std::string timezone;
    std::string date_order;
    std::vector<std::string> telemetry;
    std::string node;

    Maybe days;
    std::string start;
    std::string end;
    std::string now;
    std::string clusters;
    std::string partitions;
    bool strict_start = false;
    std::map<std::string_view, std::vector<std::string>> filters;  // by key

    std::string by;
    std::string sort;
    std::string columns;
    Maybe rows;
    bool reverse = false;

    std::string trend_period;
    std::string trend_by;

    bool email = false;
    bool no_emails_to_users = false;
    bool no_emails_to_admins = false;
    bool allow_mass_mail = false;
    bool report = false;
    bool dry_run = false;
    bool check = false;
    bool dump_files = false;

    Format format = Format::text;
    std::string output;
    bool fail_on_bad_records = false;
    bool fail_if_found = false;
    bool quiet = false;
    bool verbose = false;
    bool progress = false;
    Maybe threads;
    Maybe timeout_s;

    // Researchers type these, and may be unable to read the site's configuration.
    bool is_question() const { return task >= Task::overview; }
    Log::Level log_level() const {
        return quiet ? Log::Level::quiet : verbose ? Log::Level::verbose : Log::Level::normal;
    }
};

// `arguments` are those after the command's name.
CommandLine parse_command_line(std::vector<std::string> arguments, Task task = Task::alerts);

// For a command that takes the options of `sluice jobs` besides those that `parser` has already.
CommandLine parse_job_options(ArgumentParser& parser, std::vector<std::string> arguments, Task task = Task::jobs);

}  // namespace sluice
