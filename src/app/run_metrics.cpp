#include "app/run_metrics.hpp"

#include <algorithm>
#include <filesystem>

#include "actions/mail/outbox.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "report/finding_metrics.hpp"

namespace sluice {
namespace {

void add_run_gauge(Metrics& metrics, std::string_view name, std::int64_t value, std::string help) {
    metrics.add({fmt::format("run_{}", name), std::move(help), static_cast<double>(value)});
}

void add_input_health(const Outcome& outcome, const Setup& setup, Metrics& metrics) {
    add_run_gauge(metrics, "timestamp_seconds", setup.now, "When the run began.");
    if (const auto& window = setup.request.spec.selection.window)
        add_run_gauge(metrics, "window_seconds", window->end - window->start, "The length of the run's window.");
    add_run_gauge(metrics, "jobs_read", outcome.jobs.jobs, "Jobs in the input, with one for each attempt.");
    add_run_gauge(metrics, "jobs_selected", outcome.jobs.selected, "Jobs that the window and the filters select.");
    add_run_gauge(metrics, "jobs_unmeasured", outcome.jobs.unmeasured.total(), "Jobs that lack a needed measure.");
    add_run_gauge(metrics, "records_rejected", outcome.read.rejected.count(), "Unreadable records of accounting.");
    if (!outcome.telemetry) return;
    add_run_gauge(metrics, "telemetry_samples", outcome.telemetry->samples, "Samples of telemetry that were read.");
    add_run_gauge(metrics, "telemetry_lines_rejected", outcome.telemetry->rejected.count(),
                  "Unreadable lines of telemetry.");
}

void add_mail_health(const MailSender& sender, const Section& site, Metrics& metrics) {
    add_run_gauge(metrics, "mail_sent", sender.sent(), "Messages that the mail server accepted.");
    add_run_gauge(metrics, "mail_failures", std::ssize(sender.failures()), "Errors that the run logged about mail.");
    if (!site.has("violation-logs-path")) return;
    try {
        std::vector<std::string> unread;
        Outbox outbox{site.text("violation-logs-path"), true, unread};
        if (unread.empty())
            add_run_gauge(metrics, "mail_waiting", std::ssize(outbox.messages()), "Mail and posts in the outbox.");
    } catch (const Error&) {
        // The run has logged this, and the number is unknown.
        return;
    }
}

}  // namespace

void check_monitoring_options(const CommandLine& line) {
    const bool runs_alerts = line.task == Task::alerts && !line.check;
    if (line.fail_if_found && (!runs_alerts || line.alerts.empty()))
        fail_usage("--fail-if-found needs an alert to run, such as --low-gpu-efficiency");
    if (line.format != Format::prometheus || line.task == Task::top || line.task == Task::capacity) return;
    const auto is_overview = [](const AlertKind* kind) { return kind->is_overview(); };
    if (!runs_alerts || (!line.report && std::ranges::all_of(line.alerts, is_overview)))
        fail_usage("--format prometheus is for sluice top, sluice capacity and the alerts; use json or csv here");
}

std::string metrics_text(const Outcome& outcome, const CommandLine& line, const Setup& setup, bool has_succeeded,
                         const MailSender* sender) {
    const std::string command = line.task == Task::top ? "top" : line.task == Task::capacity ? "capacity" : "alerts";
    const bool has_file = !line.output.empty() && !is_stream(line.output);
    Metrics metrics{has_file ? std::filesystem::path{line.output}.stem().string() : command};
    if (line.task == Task::alerts) {
        add_alert_metrics(outcome.findings, metrics);
    } else {
        for (const Finding& finding : outcome.findings) add_table_metrics(command, finding.table, metrics);
    }
    add_run_gauge(metrics, "success", has_succeeded ? 1 : 0, "1 if no source, mail, post or cancellation failed.");
    add_input_health(outcome, setup, metrics);
    if (sender && !sender->is_dry_run()) add_mail_health(*sender, setup.site, metrics);
    return metrics.finish();
}

}  // namespace sluice
