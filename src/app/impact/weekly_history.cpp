#include "app/impact/weekly_history.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>

#include "actions/mail/violation_log.hpp"
#include "alerts/commands/weekly_use.hpp"
#include "alerts/section_clusters.hpp"
#include "app/replay.hpp"
#include "app/replay_input.hpp"
#include "base/file.hpp"

namespace sluice {
namespace {

constexpr std::int64_t whole_week_s = 7 * day_s;

// One section's mail, and then its weeks.
class SectionRecord {
public:
    SectionRecord(const AlertSection& alert, const std::string& root, const Zone& zone) : alert_{alert}, zone_{zone} {
        const Finding ours = alert.blank_finding();
        Finding any_section;
        any_section.log_folder = ours.log_folder;
        for (const std::string& user : users_with_history(std::filesystem::path{root} / ours.log_folder)) {
            const std::set<std::int64_t> all = ViolationLog{root, any_section, user, zone}.times_sent();
            if (all.empty()) continue;
            const std::set<std::int64_t> own = ViolationLog{root, ours, user, zone}.times_sent();
            first_mails_[user] = {*all.begin(), own.contains(*all.begin())};
            times_.insert(times_.end(), own.begin(), own.end());
        }
    }

    bool has_mail() const { return !times_.empty(); }

    // In seconds of the zone's week: the commonest day, and the middle time of that day's mail.
    std::int64_t usual_mail_time() const {
        std::array<std::vector<std::int64_t>, 7> by_day;
        for (const std::int64_t time : times_) {
            const std::int64_t in_week = (zone_.to_wall(time) % whole_week_s + whole_week_s) % whole_week_s;
            by_day[static_cast<std::size_t>(in_week / day_s)].push_back(in_week);
        }
        auto& day = *std::ranges::max_element(by_day, {}, [](const auto& times) { return times.size(); });
        std::ranges::sort(day);
        return day[day.size() / 2];
    }

    // A replay knows how a running job will end, which the run that mailed did not.
    AlertSection as_run_at(std::int64_t now) const {
        AlertSection alert = alert_;
        if (alert.kind().watches_gpus || alert.section.flag("include_running_jobs")) return alert;
        std::vector<std::string> tests = alert.section.list("where");
        tests.push_back(fmt::format("end_epoch<={}", now));
        alert.section.set("where", {tests});
        return alert;
    }
    AlertSection use() const { return weekly_use_of(alert_); }

    void add_week(std::size_t week, std::size_t weeks, const std::vector<Finding>& findings, const Finding& use) {
        const auto of_user = [&](const std::string& name) -> UserWeek& {
            UserWeeks& user = users_[name];
            user.weeks.resize(weeks);
            return user.weeks[week];
        };
        const Finding ours = alert_.blank_finding();
        for (const Finding& finding : findings) {
            if (finding.alert != ours.alert || finding.section != ours.section || finding.cluster != ours.cluster)
                continue;
            for (const Letter& letter : finding.letters) of_user(letter.user).meets_thresholds = true;
        }
        for (const std::vector<Cell>& row : use.table.rows) {
            UserWeek& sums = of_user(std::get<std::string>(row[0].value));
            sums.measured_hours = std::get<double>(row[1].value);
            sums.used_hours = std::get<double>(row[2].value);
        }
    }

    SectionWeeks finish(const std::vector<std::int64_t>& ends) {
        // A run may have started some hours late.
        const auto week_of = [&](std::int64_t time) -> std::int64_t {
            const std::int64_t run = time - day_s / 2;
            if (!ends.empty() && run <= ends.front() - whole_week_s) return -1;
            return std::ranges::lower_bound(ends, run) - ends.begin();
        };
        SectionWeeks history{{}, week_of(std::ranges::min(times_))};
        for (auto& [name, user] : users_) {
            if (const auto mail = first_mails_.find(name); mail != first_mails_.end()) {
                user.first_mail = week_of(mail->second.time);
                user.is_first_mail_ours = mail->second.is_ours;
            }
            history.users.push_back(std::move(user));
        }
        return history;
    }

private:
    struct FirstMail {
        std::int64_t time = 0;
        bool is_ours = false;
    };

    AlertSection alert_;
    const Zone& zone_;
    std::map<std::string, FirstMail> first_mails_;
    std::vector<std::int64_t> times_;
    std::map<std::string, UserWeeks> users_;
};

// Of the whole weeks in the span, the earliest first.
std::vector<std::int64_t> ends_of_mail_weeks(Window span, std::int64_t in_week, const Zone& zone) {
    const std::int64_t wall = zone.to_wall(span.end);
    span.end = zone.to_epochs(wall - ((wall - in_week) % whole_week_s + whole_week_s) % whole_week_s).first;
    std::vector<std::int64_t> ends = week_ends(span, zone);
    if (zone.add_days(ends.back(), -7) < span.start) ends.pop_back();
    std::ranges::reverse(ends);
    return ends;
}

// Of sections that mail on the same day.
void run_mail_weeks(Link& link, Request request, const std::vector<SectionRecord*>& records,
                    const std::vector<std::int64_t>& ends, const Progress& progress, Outcome& total) {
    for (std::size_t week = 0; week < ends.size(); ++week) {
        TemporaryFolder::throw_if_signalled();
        request.spec.alerts.clear();
        for (const SectionRecord* record : records) request.spec.alerts.push_back(record->as_run_at(ends[week]));
        for (const SectionRecord* record : records) request.spec.alerts.push_back(record->use());
        Outcome outcome = run_week(link, request, ends[week], progress, false);
        auto use = outcome.findings.end() - std::ssize(records);
        for (SectionRecord* record : records) record->add_week(week, ends.size(), outcome.findings, *use++);
        outcome.jobs.related_attempts = {};
        total.jobs.merge(std::move(outcome.jobs));
        total.failures.insert(total.failures.end(), outcome.failures.begin(), outcome.failures.end());
    }
}

// On the input as given, so that bad records and missing columns name the user's own files. sacct is not asked for the
// whole span a second time.
Outcome survey_span(Link& link, Request request, const Window& span, const Progress& progress) {
    if (request.is_live()) return run_week(link, request, span.end, progress, true);
    request.spec.context.now = span.end;
    request.spec.context.window = request.spec.selection.window = span;
    return lead_run(link, request, progress);
}

// The mail history is by cluster, and every week must have the same sections.
void name_all_clusters(Link& link, Request& request, const Window& span, const Progress& progress) {
    if (std::ranges::none_of(request.spec.alerts, is_for_each_cluster)) return;
    Request survey = request;
    survey.spec.alerts = {partition_survey(false)};
    survey.spec.context.window = survey.spec.selection.window = span;
    const Outcome found = lead_run(link, survey, progress, Purpose::one_of_several_runs);
    request.spec.alerts = split_by_found_clusters(request.spec.alerts, surveyed_partitions(found.findings.front()));
}

}  // namespace

WeeklyHistory lead_weekly_history(Link& link, Request& request, const std::string& logs_root,
                                  const Progress& progress) {
    const Zone& zone = request.spec.zone();
    const Window span = span_to_replay(link, request, progress);
    if (span.start > span.end) fail_usage("-S and -E leave none of the input's jobs");
    name_all_clusters(link, request, span, progress);
    std::vector<SectionRecord> records;
    records.reserve(request.spec.alerts.size());
    std::map<std::int64_t, std::vector<SectionRecord*>> by_day;
    for (const AlertSection& alert : request.spec.alerts) {
        SectionRecord& record = records.emplace_back(alert, logs_root, zone);
        if (record.has_mail()) by_day[record.usual_mail_time() / day_s].push_back(&record);
    }
    const Progress interruptible = stopping_on_signal(progress);
    WeeklyHistory history{std::vector<SectionWeeks>(records.size()), {}};
    Outcome weeks;
    ReplayInput input{request};
    if (!by_day.empty() && !request.spec.telemetry_settings.states_until_s)
        input.copy_dumps_to_store(link, interruptible);
    for (const auto& [day, same_day] : by_day) {
        const std::vector<std::int64_t> ends = ends_of_mail_weeks(span, same_day.front()->usual_mail_time(), zone);
        run_mail_weeks(link, input.request(), same_day, ends, interruptible, weeks);
        for (SectionRecord* record : same_day)
            history.sections[static_cast<std::size_t>(record - records.data())] = record->finish(ends);
    }
    Outcome& outcome = history.outcome = survey_span(link, request, span, interruptible);
    if (request.is_live() && !by_day.empty()) outcome.jobs = std::move(weeks.jobs);
    outcome.failures.insert(outcome.failures.end(), weeks.failures.begin(), weeks.failures.end());
    if (!input.warning().empty()) outcome.warnings.push_back(input.warning());
    request.spec.selection.window = span;
    return history;
}

}  // namespace sluice
