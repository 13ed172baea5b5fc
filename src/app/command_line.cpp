#include "app/command_line.hpp"

#include <deque>

#include <filesystem>
#include "alerts/commands/top_question.hpp"
#include "app/argument_parser.hpp"
#include "app/command_checks.hpp"
#include "app/subcommands.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

void add_input_options(ArgumentParser& parser, CommandLine& line) {
    parser.begin_group("Input");
    parser.add_texts("--input", "PATH", line.inputs, "Accounting files, folders, a store or - (default: call sacct)");
    parser.add_text("--fields", "A,B,...", line.fields, "The columns of input without a header, as for sacct -o");
    parser.add_text("--delimiter", "TEXT", line.delimiter, "The delimiter of input without a header (default: |)");
    parser.add_text("--timezone", "ZONE", line.timezone, "The zone of dumps that lack one (default: the local zone)");
    parser.add_text("--date-order", "ORDER", line.date_order,
                    "day-first or month-first, for files that do not show which");
    parser.add_texts("--telemetry", "PATH", line.telemetry, "nvidia-smi logs or exporter scrapes, or a Prometheus URL");
    parser.add_text("--node", "NAME", line.node, "The node of logs that do not name theirs (default: the file's name)");
}

void add_telemetry_options(ArgumentParser& parser, CommandLine& line) {
    parser.begin_group("Input");
    parser.add_texts("PATH,--telemetry", "PATH", line.telemetry,
                     "nvidia-smi logs or exporter scrapes: files, folders or -");
    parser.add_text("--fields", "A,B,...", line.fields, "The columns of CSV logs, in place of a header");
    parser.add_text("--date-order", "ORDER", line.date_order,
                    "day-first or month-first, for files that do not show which");
    parser.add_repeatable("--nodelist", "A,B,...", line.filters["nodelist"], "Only these nodes, such as gpu[01-04]");
    parser.add_text("--node", "NAME", line.node, "The node of logs that do not name theirs (default: the file's name)");
}

void add_selection_options(ArgumentParser& parser, CommandLine& line) {
    parser.begin_group("Which jobs (default with --input: all of them)");
    parser.set_from_jds(true);
    parser.add_count("-d,--days", "N", line.days,
                     "Length of the window, and the least gap between letters (default: 7)");
    parser.add_text("-S,--starttime", "TIME", line.start,
                    "Start of the window, such as 2026-03-01, 2026Q1 or now-7days");
    parser.add_text("-E,--endtime", "TIME", line.end, "End of the window");
    parser.add_text("-M,--clusters", "A,B,...", line.clusters, "Only these clusters");
    parser.add_text("-r,--partition", "A,B,...", line.partitions, "Only these partitions");
    parser.add_flag("-s,--strict-start", line.strict_start, "For alerts: count no usage from before the window");
    parser.set_from_jds(false);
    for (const FilterKey& key : filter_keys())
        parser.add_repeatable(std::string{key.option}, key.values ? "A,B,..." : "TEST", line.filters[key.key],
                              std::string{key.help});
    parser.add_text("--now", "TIME", line.now, "Take this to be the time now");
}

void add_ingest_selection(ArgumentParser& parser, CommandLine& line) {
    parser.begin_group("Which jobs (default: all of --input; from sacct what is new to the store, or the last 7 days)");
    parser.add_count("-d,--days", "N", line.days, "The last N days");
    parser.add_text("-S,--starttime", "TIME", line.start, "From this time on, such as 2020-01-01");
    parser.add_text("-E,--endtime", "TIME", line.end, "Up to this time");
    parser.add_text("-M,--clusters", "A,B,...", line.clusters, "Only these clusters");
    parser.add_text("--now", "TIME", line.now, "Take this to be the time now");
}

void add_table_options(ArgumentParser& parser, CommandLine& line) {
    parser.begin_group("The table");
    if (line.task == Task::capacity) {
        return parser.add_text(
            "--by", "A,B,...", line.by,
            "Any of cluster (default), partition and gpu_model, and one of day, week, month, quarter and year");
    }
    const bool is_top = line.task == Task::top;
    if (is_top) parser.add_text("--by", "A,B,...", line.by, "The keys to sum by (default: user)");
    parser.add_text("--sort", "COLUMN", line.sort,
                    is_top ? "The highest first (default: unused GPU-hours, then CPU-hours)"
                           : "The highest first (default: by submission)");
    parser.add_flag("--reverse", line.reverse, "Sort the other way");
    parser.add_count(
        "-n,--rows", "N", line.rows,
        is_top ? "Only the first N rows; 0 is all (default in text: 20)" : "Only the first N rows; 0 is all", 0);
    parser.add_text("--columns", "A,B,...", line.columns, "The columns to show");
}

void add_trend_options(ArgumentParser& parser, CommandLine& line) {
    parser.begin_group("For --usage-trend");
    parser.set_from_jds(false);
    parser.add_text("--trend-period", "NAME", line.trend_period, "day, week, month (default) or all");
    parser.add_text("--trend-by", "A,B,...", line.trend_by, "Any of cluster (default), partition, account and user");
}

void add_mail_options(ArgumentParser& parser, CommandLine& line) {
    parser.begin_group("Mail");
    parser.set_from_jds(true);
    parser.add_flag("--email", line.email, "Mail the flagged users");
    parser.add_flag("--no-emails-to-users", line.no_emails_to_users, "Send only the administrators' copies");
    parser.add_flag("--no-emails-to-admins", line.no_emails_to_admins, "Send no copies to administrators");
    parser.add_flag("--report", line.report, "Mail the tables to report-emails");
    parser.add_flag("--check", line.check, "Chart the letters that these alerts have sent, and stop");
    parser.add_flag("--dump-files", line.dump_files, "Also write the jobs to DEBUG_RAW.csv and DEBUG_DF.csv");
    parser.set_from_jds(false);
    parser.add_flag("--dry-run", line.dry_run, "Print the mail instead of sending it, and change nothing");
    parser.add_flag("--allow-mass-mail", line.allow_mass_mail, "Let a section mail over 50 and over half of its users");
}

void add_run_options(ArgumentParser& parser, CommandLine& line, std::string& format) {
    parser.begin_group("Output and running");
    parser.set_from_jds(true);
    parser.add_text("--config-file", "FILE", line.config_file,
                    "Default: config.yaml beside sluice or here, if there is one");
    parser.set_from_jds(false);
    if (line.task != Task::ingest) {
        parser.add_text("--format", "NAME", format, "text (default), json, jsonl, csv, html or prometheus");
        parser.add_text("--output", "FILE", line.output, "Write the results here, not to standard output");
    }
    parser.add_flag("--fail-on-bad-records", line.fail_on_bad_records, "Fail if a record cannot be read");
    if (line.task == Task::alerts)
        parser.add_flag("--fail-if-found", line.fail_if_found, "Exit with status 3 if an alert flags anything");
    parser.add_flag("-q,--quiet", line.quiet, "Log only warnings and errors");
    parser.add_flag("-v,--verbose", line.verbose, "Log more, and list up to 100 bad records");
    parser.add_flag("--progress", line.progress, "Show progress even if standard error is not a terminal");
    parser.add_count("--threads", "N", line.threads,
                     "Without a launcher (default: by the CPUs and the input, up to 8)");
    parser.add_count("--timeout", "SECONDS", line.timeout_s,
                     "Give up on a rank that is silent this long (default: 300)");
}

Format format_named(const std::string& name) {
    const std::vector<std::string> names{"text", "json", "jsonl", "csv", "html", "prometheus"};
    const auto found = std::find(names.begin(), names.end(), lower(name));
    if (found == names.end()) fail_usage("--format must be one of {}, not {}", join(names, ", "), excerpt(name));
    return static_cast<Format>(found - names.begin());
}

// Cancelling rests on what was running at the time, which history does not keep.
bool is_studied(const AlertKind& kind, Task task) {
    return !kind.is_overview() && (task == Task::explain || !kind.cancels);
}

// `chosen` gets a place for each kind.
void add_alert_flags(ArgumentParser& parser, CommandLine& line, std::deque<bool>& chosen) {
    parser.begin_group("All at once");
    parser.set_from_jds(false);
    parser.add_flag("--all", line.takes_all_alerts, "Every configured alert, except cancelling");
    for (const AlertKind& kind : alert_kinds()) {
        chosen.push_back(false);
        if (line.task != Task::alerts && !is_studied(kind, line.task)) continue;
        parser.begin_group(kind.is_overview() ? "Overviews" : "Alerts");
        parser.set_from_jds(kind.is_from_jds && !kind.is_older_spelling());
        parser.add_flag("--" + kind.flag, chosen.back(), kind.help);
    }
}

void add_chosen_alerts(const std::deque<bool>& chosen, CommandLine& line) {
    for (std::size_t i = 0; i < chosen.size(); ++i) {
        const AlertKind& kind = alert_kinds()[i];
        if (!chosen[i]) continue;
        if (!line.alerts.empty() && line.alerts.back()->stems == kind.stems) {
            fail_usage("--{} and --{} are the same alert; give one of them", line.alerts.back()->flag, kind.flag);
        }
        line.alerts.push_back(&kind);
    }
}

void add_all_alerts(CommandLine& line) {
    for (const AlertKind& kind : alert_kinds()) {
        const auto is_same = [&](const AlertKind* named) { return named->stems == kind.stems; };
        if (is_studied(kind, line.task) && std::ranges::none_of(line.alerts, is_same)) line.alerts.push_back(&kind);
    }
    std::ranges::sort(line.alerts);
}

// Without a command, the arguments tell what is wanted.
void choose_task(CommandLine& line, std::vector<std::string> ids) {
    if (!line.alerts.empty() || line.email || line.report || line.check || line.dump_files) {
        if (!ids.empty())
            fail_usage("{0} goes with no alert and no mail; use -j {0}, or sluice explain {0}", ids.front());
        return;
    }
    // These take any number of paths, and so also an id that follows them.
    for (std::vector<std::string>* paths : {&line.inputs, &line.telemetry}) {
        std::error_code ignored;
        for (; paths->size() > 1 && job_id_in(paths->back()); paths->pop_back()) {
            if (std::filesystem::exists(paths->back(), ignored) && !contains(paths->back(), "slurm-")) break;
            ids.push_back(paths->back());
        }
    }
    line.task = ids.empty() ? Task::overview : Task::review;
    line.filters["jobs"].insert(line.filters["jobs"].end(), ids.begin(), ids.end());
}

ArgumentParser parser_for(Task task) {
    const std::string job_columns = "Columns of jobs: " + join(listed_column_names(), ", ") + ".";
    if (task == Task::jobs)
        return {"sluice jobs",
                "One row for each job, with every measure and its source. A requeued job has one for each attempt.",
                job_columns};
    if (task == Task::top) {
        return {"sluice top", "Hours, waste, waits, energy and cost, summed by any keys.",
                fmt::format("Keys: {}.\n\nColumns: {}.", join(top_key_names(), ", "), join(usage_column_keys(), ", "))};
    }
    if (task == Task::capacity)
        return {"sluice capacity", "Used, unused, idle and down hours, against what the cluster has.",
                "Keys: cluster, partition, gpu_model, day, week, month, quarter, year."};
    if (task == Task::me) return {"sluice me", "How your own jobs of the last week did, by their names.", ""};
    if (task == Task::telemetry) return {"sluice telemetry", "One row for each node and GPU in telemetry files.", ""};
    if (task == Task::explain)
        return {"sluice explain",
                "One job: its figures, and why each alert did or did not flag it. Without a flag, all alerts.", ""};
    if (task == Task::replay)
        return {"sluice replay",
                "Who would have been mailed, had the alerts run each week. Without a flag, all alerts.", ""};
    std::string footer = "Commands, each with its own --help:";
    for (const Subcommand& command : subcommands())
        footer += fmt::format("\n  sluice {:<25}{}", command.name, command.help);
    return {"sluice", R"(Tells who is wasting which hardware, from Slurm accounting and GPU telemetry.

Examples:
  sluice                                     where the waste was in the last 7 days
  sluice 1234567                             how a job did, and what to ask for next time
  sluice top --by account -S last-month      who held and wasted most
  sluice jobs -u alice --sort gpus -n 10     what one user ran
  sluice --low-gpu-efficiency --email        mail the users whose GPUs sat idle
)",
            footer};
}

CommandLine parse_options(ArgumentParser& parser, std::vector<std::string> arguments, Task task, bool has_table) {
    CommandLine line;
    line.task = task;
    if (has_table) add_table_options(parser, line);
    std::deque<bool> chosen;
    const bool studies_alerts = task == Task::explain || task == Task::replay;
    if (task == Task::explain) {
        parser.begin_group("Which job");
        parser.add_texts("JOBID", "JOBID", line.job_ids, "As sacct shows it; an array's number gives all its tasks");
    }
    if (line.task == Task::alerts || studies_alerts) add_alert_flags(parser, line, chosen);
    std::vector<std::string> ids;
    if (line.task == Task::alerts) {
        parser.take_others([&](const std::string& word) {
            if (job_id_in(word)) ids.push_back(word);
            return job_id_in(word).has_value();
        });
        add_trend_options(parser, line);
        add_mail_options(parser, line);
    }
    if (line.task == Task::telemetry) {
        add_telemetry_options(parser, line);
    } else {
        add_input_options(parser, line);
        (line.task == Task::ingest ? add_ingest_selection : add_selection_options)(parser, line);
    }
    std::string format = "text";
    add_run_options(parser, line, format);

    std::vector<std::string> commands;
    for (const Subcommand& command : subcommands()) commands.emplace_back(command.name);
    line.help = parser.parse(std::move(arguments), commands);
    if (line.help) return line;
    line.format = format_named(format);
    add_chosen_alerts(chosen, line);
    line.takes_all_alerts = line.takes_all_alerts || (studies_alerts && line.alerts.empty());
    if (line.takes_all_alerts) add_all_alerts(line);
    if (task == Task::alerts) choose_task(line, std::move(ids));
    for (std::string& id : line.job_ids) id = job_id_in(id).value_or(id);
    check_command_line(line);
    return line;
}

}  // namespace

CommandLine parse_job_options(ArgumentParser& parser, std::vector<std::string> arguments, Task task) {
    return parse_options(parser, std::move(arguments), task, false);
}

CommandLine parse_command_line(std::vector<std::string> arguments, Task task) {
    ArgumentParser parser = parser_for(task);
    return parse_options(parser, std::move(arguments), task,
                         task == Task::jobs || task == Task::top || task == Task::capacity);
}

}  // namespace sluice
