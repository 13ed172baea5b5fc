#include "app/impact/impact_command.hpp"

#include <ctime>
#include <filesystem>

#include "app/argument_parser.hpp"
#include "app/console.hpp"
#include "app/hosts.hpp"
#include "app/impact/impact_findings.hpp"
#include "app/impact/weekly_history.hpp"
#include "app/run_summary.hpp"
#include "ranks/rank.hpp"
#include "report/plain_table.hpp"

namespace sluice {
namespace {

struct ImpactLine {
    CommandLine common;
    std::size_t weeks_each_side = 0;
};

ImpactLine parse_impact(const std::vector<std::string>& arguments) {
    ArgumentParser parser{"sluice impact",
                          "What changed after users were first mailed, beside users who met the same thresholds and "
                          "were not. Without a flag, all alerts.",
                          ""};
    Maybe weeks;
    parser.begin_group("The comparison");
    parser.add_count("--weeks", "N", weeks, "The weeks to compare before and after the first mail (default: 4)");
    CommandLine common = parse_job_options(parser, arguments, Task::replay);
    if (weeks > 52) fail_usage("--weeks must be at most 52");
    if (common.days && *common.days < 7)
        fail_usage("-d is the window of each weekly run, and must be at least 7; for the span, use -S and -E");
    return {std::move(common), static_cast<std::size_t>(weeks.value_or(4))};
}

std::string mail_history_root(const Setup& setup) {
    std::string root = setup.site.text("violation-logs-path");
    if (root.empty()) fail_usage("sluice impact needs the configuration that mails, with its violation-logs-path");
    std::error_code ignored;
    if (!std::filesystem::is_directory(root, ignored))
        fail("there is no mail history in {}; check {}", root, setup.site.place("violation-logs-path"));
    if (setup.request.spec.alerts.empty()) fail_usage("{} has no section for these alerts", setup.site.file());
    return root;
}

void write_impact(const ImpactLine& line, const RunSpec& spec, const WeeklyHistory& history, Output& output) {
    std::vector<Finding> findings = impact_findings(spec.alerts, history.sections, line.weeks_each_side);
    for (Finding& finding : findings) finding.filters = spec.selection.filter.describe();
    const ReportContext context{spec.selection.window, spec.zone()};
    if (line.common.format != Format::text) return write_findings(findings, context, line.common.format, output);
    for (Finding& finding : findings) {
        if (finding.table.rows.front()[finding.table.place_of("mailed_before")].value == Value{}) finding.table = {};
    }
    const Terminal terminal = terminal_for(line.common);
    output.write(
        terminal.paragraph(printable("What changed after mail, " + period_text(context) +
                                     (findings.front().filters.empty() ? "" : ", with " + findings.front().filters))));
    for (const Finding& finding : findings) {
        output.write("\n" + terminal.paragraph(printable(finding.title)));
        if (!finding.table.rows.empty()) write_plain_table(finding.table, terminal, output);
        for (const std::string& note : finding.notes) output.write(terminal.paragraph(printable(note)));
    }
}

}  // namespace

ExitStatus run_impact(const std::vector<std::string>& arguments, Log& log) {
    const auto communicator = start_rank(log, [&] { return parse_impact(arguments).common.timeout_s; });
    if (communicator->rank() != 0) return run_rank(*communicator, log, serve_as_host);

    ImpactLine line;
    Setup setup;
    WeeklyHistory history;
    const ExitStatus status = run_rank(*communicator, log, [&](Link& link) {
        line = parse_impact(arguments);
        if (line.common.help) return;
        log.set_level(line.common.log_level());
        setup = make_setup(line.common, Zone::local(), std::time(nullptr), log);
        const std::string root = mail_history_root(setup);
        Output::check_writable(line.common.output);
        ProgressLine progress{line.common};
        lead_hosts(link, line.common, setup.request, log, [&](Link& hosts) {
            history = lead_weekly_history(hosts, setup.request, root, progress.callback());
        });
    });
    if (status != ExitStatus::done) return status;
    if (line.common.help) {
        write_results("", [&](Output& output) { output.write(*line.common.help); });
        return ExitStatus::done;
    }
    log_summary(history.outcome, line.common, setup, log);
    if (const std::string no_jobs = why_no_jobs(history.outcome, setup.request); !no_jobs.empty())
        log.warning("no jobs: " + no_jobs);
    write_results(line.common.output, [&](Output& output) { write_impact(line, setup.request.spec, history, output); });
    return history.outcome.failures.empty() ? ExitStatus::done : ExitStatus::failed;
}

}  // namespace sluice
