#include "app/session.hpp"

#include <ctime>

#include "actions/mail/email_chart.hpp"
#include "actions/mail/email_counts.hpp"
#include "app/console.hpp"
#include "app/hosts.hpp"
#include "app/overview.hpp"
#include "app/page.hpp"
#include "app/replay.hpp"
#include "app/review_command.hpp"
#include "app/run_metrics.hpp"
#include "app/run_summary.hpp"
#include "model/host_list.hpp"
#include "ranks/rank.hpp"
#include "report/debug_files.hpp"
#include "report/explanation_report.hpp"
#include "report/finding_metrics.hpp"
#include "report/row_report.hpp"

namespace sluice {

ExitStatus run_session(Task task, const std::vector<std::string>& arguments, Log& log) {
    Session session{log};
    const auto communicator = start_rank(log, [&] { return parse_command_line(arguments, task).timeout_s; });
    if (communicator->rank() != 0) return run_rank(*communicator, log, serve_as_host);
    const ExitStatus status = run_rank(*communicator, log, [&](Link& link) { session.analyse(link, task, arguments); });
    return status != ExitStatus::done ? status : session.act();
}

void Session::analyse(Link& link, Task task, const std::vector<std::string>& arguments) {
    line_ = parse_command_line(arguments, task);
    if (line_.help) return;
    log_.set_level(line_.log_level());
    setup_ = make_setup(line_, Zone::local(), std::time(nullptr), log_);
    if (line_.check) return;
    if (line_.task == Task::alerts) mailing_.emplace(line_, setup_, log_);
    chat_.emplace(line_, setup_, log_);
    Output::check_writable(line_.output);

    ProgressLine progress{line_};
    Request& request = setup_.request;
    lead_hosts(link, line_, request, log_, [&](Link& hosts) {
        outcome_ = task == Task::replay
                       ? lead_replay(hosts, request, {setup_.site, request.spec.zone()}, progress.callback())
                       : lead_run(hosts, request, progress.callback());
    });
}

// It takes the page's own findings out of the others.
ReportContext Session::report_context() {
    const RunSpec& spec = setup_.request.spec;
    ReportContext context{spec.selection.window, spec.zone(), setup_.site.flag("show-empty-reports")};
    const JobTotals& jobs = outcome_.jobs;
    if (!context.period && jobs.earliest && jobs.latest) context.period = {*jobs.earliest, *jobs.latest};
    context.page = take_page_data(outcome_, spec, context.period);
    return context;
}

ExitStatus Session::report_findings() {
    const Request& request = setup_.request;
    if (line_.dump_files) {
        write_debug_files([&](const auto& visit) { outcome_.job_rows.for_each(visit); }, setup_.now,
                          setup_.request.spec.context.counted_from());
    }
    const ReportContext context = report_context();
    if (outcome_.sees_only_own_jobs) {
        mailing_->refuse_private_view(outcome_.findings);
    } else {
        mailing_->act_on(outcome_.findings);
    }
    const std::string no_jobs = why_no_jobs(outcome_, request);
    for (Finding& finding : outcome_.findings) {
        const bool lacks_jobs = !no_jobs.empty() && !kind_of(finding.alert).watches_gpus;
        if (lacks_jobs) finding.why_empty = no_jobs;
        if (!lacks_jobs && finding.table.rows.empty())
            log_.info(fmt::format("{} is empty: {}", finding.name(), finding.why_empty));
    }

    for (Finding& finding : outcome_.findings) {
        const std::string root = setup_.site.text("violation-logs-path");
        for (const auto& problem : fill_email_counts(finding, root, request.spec.zone(), setup_.now))
            log_.warning(problem);
    }

    mailing_->mail_report(outcome_.findings, context);
    return finish_alerts(context);
}

// The summary of the mail is logged even if the report cannot be written.
ExitStatus Session::write_report(const std::function<void(Output&)>& write) {
    return run_logged(log_, [&] {
        if (line_.dry_run || (!line_.email && !line_.report)) {
            write_results(line_.output, write);
        } else {
            Output output{line_.output};
            write(output);
            output.commit();
        }
        return ExitStatus::done;
    });
}

ExitStatus Session::finish_alerts(const ReportContext& context) {
    const std::vector<Finding>& findings = outcome_.findings;
    const bool has_metrics = line_.format == Format::prometheus;
    const auto write_tables = [&](Output& output) { write_findings(findings, context, line_.format, output); };
    bool has_failed = !outcome_.failures.empty();
    if (!has_metrics) has_failed |= write_report(write_tables) != ExitStatus::done;
    has_failed |= run_logged(log_, [&] { return chat_->post(findings, context); }) != ExitStatus::done;
    const ExitStatus mailed = mailing_->finish();
    // Metrics come last, since they tell how all that went.
    const auto write_metrics = [&](Output& output) {
        const bool has_succeeded = !has_failed && mailed == ExitStatus::done;
        output.write(metrics_text(outcome_, line_, setup_, has_succeeded, mailing_->sender()));
    };
    if (has_metrics) has_failed |= write_report(write_metrics) != ExitStatus::done;
    if (has_failed) return ExitStatus::failed;
    return mailed == ExitStatus::done && line_.fail_if_found && count_found(findings) > 0 ? ExitStatus::found : mailed;
}

void Session::write_explanations(Output& output) const {
    const std::vector<Explanation>& jobs = outcome_.explanations;
    if (jobs.empty()) {
        fail("there is no job {} in {}", join(line_.job_ids, " or "),
             setup_.request.is_live() ? "sacct's answer; for an older job, widen the window with -d or -S"
                                      : "the input");
    }
    if (line_.format != Format::text) return write_explanation_records(jobs, line_.format, output);
    write_explanation_text(jobs, line_.job_ids, setup_.request.spec.zone(), line_.verbose, output);
}

std::string Session::draw_charts() const {
    if (!setup_.site.has("violation-logs-path")) fail_usage("--check needs a configuration with violation-logs-path");
    // As in JDS, a week is too short to show a pattern.
    const std::int64_t days = setup_.request.spec.context.days;
    return email_charts(line_.alerts, setup_.site.text("violation-logs-path"), setup_.request.spec.zone(), setup_.now,
                        days == 7 ? 60 : days);
}

// Of bare `sluice`, `top` and `capacity`.
void Session::write_answer(const Terminal& terminal, Output& output) {
    const ReportContext context = report_context();
    const std::vector<Finding>& findings = outcome_.findings;
    if (line_.format == Format::text) {
        if (line_.task == Task::overview) return write_overview(findings, line_, context, terminal, output);
        return write_plain_findings(findings, context, terminal, output);
    }
    if (line_.format == Format::prometheus)
        return output.write(metrics_text(outcome_, line_, setup_, outcome_.failures.empty()));
    if (line_.task != Task::top) return write_findings(findings, context, line_.format, output);
    for (const std::string& note : findings.front().notes) log_.info(note);
    write_table_records(findings.front().table, line_.format, output);
}

void Session::write_result(Output& output) {
    if (line_.help) return output.write(*line_.help);
    if (line_.check) return output.write(draw_charts());
    const Terminal terminal = terminal_for(line_);
    const Zone& zone = setup_.request.spec.zone();
    if (line_.task == Task::explain) return write_explanations(output);
    if (reviews(line_.task) && setup_.request.spec.lists_jobs())
        return write_reviews(outcome_, line_, setup_, terminal, log_, output);
    if (line_.is_question()) return write_answer(terminal, output);
    if (line_.task == Task::replay)
        return write_findings(outcome_.findings, {setup_.request.spec.selection.window, zone}, line_.format, output);
    if (line_.task == Task::jobs) {
        const auto rows = [&](const auto& visit) { outcome_.job_rows.for_each(visit); };
        return write_job_rows(rows, setup_.job_columns, line_.format, zone, terminal, output);
    }
    const std::vector<std::string>& nodes = setup_.request.spec.selection.filter.nodes;
    std::erase_if(outcome_.gpu_rows, [&](const GpuRow& row) {
        return !nodes.empty() && std::ranges::count(nodes, row.node, node_key) == 0;
    });
    write_gpu_rows(outcome_.gpu_rows, line_.format, zone, terminal, output);
}

ExitStatus Session::act() {
    if (!line_.help && !line_.check) {
        log_summary(outcome_, line_, setup_, log_);
        const std::string no_jobs =
            line_.task == Task::telemetry || line_.task == Task::review ? "" : why_no_jobs(outcome_, setup_.request);
        if (!no_jobs.empty()) log_.warning("no jobs: " + no_jobs);
        if (line_.task == Task::alerts) return report_findings();
    }
    write_results(line_.help ? "" : line_.output, [&](Output& output) { write_result(output); });
    return outcome_.failures.empty() ? ExitStatus::done : ExitStatus::failed;
}

}  // namespace sluice
