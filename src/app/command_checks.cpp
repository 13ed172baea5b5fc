#include "app/command_checks.hpp"

#include <algorithm>

#include "app/run_metrics.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

constexpr std::int64_t most_threads = 256;

void refuse_what_would_be_ignored(const CommandLine& line) {
    const bool has_window = line.days || !line.start.empty() || !line.end.empty() || !line.now.empty() || line.email;
    const auto refuse_if = [](bool is_ignored, std::string_view why) {
        if (is_ignored) fail_usage("{}", why);
    };
    // `sluice ingest` checks the options of a removal itself.
    if (line.task == Task::ingest && line.inputs.empty() && line.telemetry.empty()) return;
    refuse_if(!line.node.empty() && line.telemetry.empty(),
              "--node names the node of a --telemetry log; for the jobs on a node, use --nodelist");
    refuse_if(!line.timezone.empty() && line.inputs.empty(),
              "--timezone is the zone of an --input; for the zone of the results, set TZ");
    refuse_if(line.strict_start && (line.task == Task::jobs || line.is_question()),
              "--strict-start is for alerts and overviews; leave it out");
    refuse_if(line.strict_start && !has_window && !line.inputs.empty() && line.task != Task::replay,
              "--strict-start needs a window; add -d or -S");
    refuse_if(line.days && !line.start.empty() && !line.end.empty() && (line.task == Task::jobs || line.is_question()),
              "-S and -E leave nothing for -d to say");
    refuse_if(line.reverse && line.task == Task::jobs && line.sort.empty(),
              "--reverse needs --sort, such as --sort submit_epoch");
    refuse_if(line.task == Task::me && !line.filters.at("user").empty(),
              "sluice me is about your own jobs; for another's, use sluice top -u USER --by job_name");
}

void check_mail_options(const CommandLine& line) {
    const bool cancels =
        std::any_of(line.alerts.begin(), line.alerts.end(), [](const AlertKind* kind) { return kind->cancels; }) &&
        line.email && !line.dry_run && !line.check;
    if (cancels && (!line.inputs.empty() || !line.now.empty())) {
        fail_usage(
            "--cancel-zero-gpu-jobs --email acts only on what sacct says now; leave out --input and --now, or add "
            "--dry-run");
    }
    if (line.email && (!line.start.empty() || !line.end.empty())) {
        fail_usage("--email cannot go with -S or -E, since users are told about the last days; use --days");
    }
    if (!line.email && line.allow_mass_mail) fail_usage("--allow-mass-mail needs --email");
    if (!line.email && (line.no_emails_to_users || line.no_emails_to_admins)) {
        fail_usage("--no-emails-to-users and --no-emails-to-admins need --email");
    }
}

}  // namespace

void check_command_line(const CommandLine& line) {
    if (line.threads > most_threads) fail_usage("--threads must be at most {}", most_threads);
    if (line.task == Task::explain && line.job_ids.empty()) fail_usage("name the job, as in: sluice explain 1234567");
    for (const std::string& text : line.job_ids) {
        const auto id = parse_job_id(text);
        if (!id || id->is_step) fail_usage("{} is not a job's id, such as 1234567 or 1234567_3", excerpt(text));
    }
    if (line.task == Task::alerts && line.alerts.empty() && !line.dump_files && !line.report) {
        fail_usage("nothing to do; name an alert such as --low-gpu-efficiency, or see sluice --help");
    }
    refuse_what_would_be_ignored(line);
    check_monitoring_options(line);
    if (line.task != Task::telemetry && line.inputs.empty() && (!line.fields.empty() || !line.delimiter.empty())) {
        fail_usage("--fields and --delimiter describe an --input");
    }
    const auto is_trend = [](const AlertKind* kind) { return kind->flag == "usage-trend"; };
    if ((!line.trend_period.empty() || !line.trend_by.empty()) &&
        std::none_of(line.alerts.begin(), line.alerts.end(), is_trend)) {
        fail_usage("--trend-period and --trend-by need --usage-trend");
    }
    check_mail_options(line);
}

}  // namespace sluice
