#include "app/replay.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "actions/mail/mail_rules.hpp"
#include "app/replay_input.hpp"
#include "base/text.hpp"
#include "model/partition_list.hpp"

namespace sluice {
namespace {

using enum Column::Kind;

// Twenty years.
constexpr std::size_t most_weeks = 1044;
// Making a store costs about as much as reading the dumps this often.
constexpr std::size_t most_weeks_from_dumps = 4;

class Tally {
public:
    Tally(const AlertContext& context, const Snoozes& snoozes, const WeekVisit& visit)
        : context_{context}, snoozes_{snoozes}, visit_{visit} {
        weeks_.columns = {{"week_ending", "Week-Ending"}, {"week_end_epoch", "", hidden},
                          {"jobs", "Jobs", integer},      {"emails_sent", "Emails", integer},
                          {"users", "Users", integer},    {"held_back", "Held-Back", integer}};
    }

    void add(const std::vector<Finding>& findings, std::int64_t jobs, std::int64_t now) {
        if (visit_) visit_(findings, jobs);
        std::set<std::string> users, with_letter;
        std::int64_t sent = 0;
        std::int64_t held_back = 0;
        for (const Finding& finding : findings) {
            for (const Letter& letter : finding.letters) {
                const bool stands_alone = kind_of(finding.alert).warns_once;
                // The key is that of the mail history.
                std::set<std::int64_t>& times =
                    times_sent_[{finding.log_folder, finding.cluster, partition_list(finding.partitions), letter.user}];
                if (is_held_back(letter.user, times, stands_alone, now)) {
                    ++held_back;
                    continue;
                }
                times.insert(now);
                if (stands_alone || !context_.joins_letters || with_letter.insert(letter.user).second) ++sent;
                users.insert(letter.user);
                count(finding, letter, now);
            }
        }
        weeks_.rows.push_back({{day(now)}, {now}, {jobs}, {sent}, {std::ssize(users)}, {held_back}});
    }

    std::vector<Finding> tables() const {
        Finding by_user;
        by_user.alert = "replay";
        by_user.is_overview = true;
        Finding by_week = by_user;
        by_week.title = "Emails by Week";
        by_week.table = weeks_;
        by_user.title = "Users Who Would Have Been Mailed";
        by_user.why_empty =
            "nobody would have been mailed; a section needs its thresholds to mail, so give a configuration";
        by_user.table.columns = {{"user", "User"},       {"mailed_by", "Section"}, {"emails_sent", "Emails", integer},
                                 {"first", "First"},     {"last", "Last"},         {"wasted_hours", "Wasted", integer},
                                 {"wasted_unit", "Unit"}};
        std::vector<std::pair<std::pair<std::string, std::string>, Mailed>> rows{mailed_.begin(), mailed_.end()};
        std::stable_sort(rows.begin(), rows.end(),
                         [](const auto& a, const auto& b) { return a.second.emails > b.second.emails; });
        for (const auto& [key, mailed] : rows) {
            by_user.table.rows.push_back({{key.first},
                                          {key.second},
                                          {mailed.emails},
                                          {day(mailed.first)},
                                          {day(mailed.last)},
                                          mailed.unit.empty() ? Cell{} : Cell{round_even(mailed.hours)},
                                          name_cell(mailed.unit)});
        }
        return {by_user, by_week};
    }

private:
    struct Mailed {
        std::int64_t emails = 0;
        std::int64_t first = 0;
        std::int64_t last = 0;
        double hours = 0;
        std::string_view unit;
    };

    // The warning of a stalled job stands alone, and is neither snoozed nor backed off.
    bool is_held_back(const std::string& user, const std::set<std::int64_t>& times, bool stands_alone,
                      std::int64_t now) const {
        if (!stands_alone && snoozes_.covers(user, now)) return true;
        return !times.empty() &&
               (is_too_soon(now - *times.rbegin(), context_.days) ||
                repeats_of(times, now, context_.days, stands_alone ? 1 : context_.longest_wait).backs_off);
    }

    void count(const Finding& finding, const Letter& letter, std::int64_t now) {
        Mailed& mailed = mailed_[{letter.user, finding.name()}];
        if (mailed.emails++ == 0) mailed.first = now;
        mailed.last = now;
        mailed.hours += letter.wasted_hours;
        mailed.unit = kind_of(finding.alert).waste_unit;
    }

    std::string day(std::int64_t time) const { return context_.zone.format(time, "%Y-%m-%d"); }

    const AlertContext& context_;
    const Snoozes& snoozes_;
    const WeekVisit& visit_;
    std::map<std::array<std::string, 4>, std::set<std::int64_t>> times_sent_;
    std::map<std::pair<std::string, std::string>, Mailed> mailed_;  // by user and section
    Table weeks_;
};

void add_week(const Outcome& week, const Request& request, Outcome& total) {
    JobTotals& jobs = total.jobs;
    // Each week reads the same dumps, but has an answer of its own from sacct.
    if (request.is_live()) jobs.jobs += week.jobs.jobs;
    jobs.selected = std::min(jobs.jobs, jobs.selected + week.jobs.selected);
    jobs.in_window += week.jobs.in_window;
    jobs.placed += week.jobs.placed;
    jobs.unmeasured.merge(week.jobs.unmeasured);
    jobs.places.insert(week.jobs.places.begin(), week.jobs.places.end());
    for (const auto& [key, names] : week.jobs.filtered_names)
        jobs.filtered_names[key].insert(names.begin(), names.end());
    total.failures.insert(total.failures.end(), week.failures.begin(), week.failures.end());
    // That there was no job of some kind must be true of every week.
    std::erase_if(total.warnings, [&](const std::string& warning) {
        return contains(warning, "no job") && week.jobs.selected > 0 && !is_listed(week.warnings, warning);
    });
}

// `ends` has the latest first. The weeks' counts are added to `total`.
void run_earlier_weeks(Link& link, const Request& request, std::vector<std::int64_t> ends, const Progress& progress,
                       Tally& tally, Outcome& total) {
    const Progress interruptible = stopping_on_signal(progress);
    ReplayInput input{request};
    // Whether a GPU lacks an owner depends on the form of the dumps, which a store does not keep.
    const bool watches_gpus = total.telemetry && request.spec.telemetry_settings.states_until_s;
    if (ends.size() > most_weeks_from_dumps && !watches_gpus) input.copy_dumps_to_store(link, interruptible);
    if (!input.warning().empty()) total.warnings.push_back(input.warning());
    for (; !ends.empty(); ends.pop_back()) {
        TemporaryFolder::throw_if_signalled();
        const Outcome week = run_week(link, input.request(), ends.back(), interruptible, ends.size() == 1);
        tally.add(week.findings, week.jobs.selected, ends.back());
        add_week(week, request, total);
    }
}

}  // namespace

Window span_to_replay(Link& link, const Request& request, const Progress& progress) {
    for (const auto* paths : {&request.inputs, &request.telemetry.paths}) {
        if (std::any_of(paths->begin(), paths->end(), is_stream))
            fail_usage("replay reads its input several times, so it cannot be a pipe");
    }
    Window span = request.spec.selection.window.value_or(Window{});
    if (request.is_live() && span.end == 0) span.end = request.spec.context.now;
    if (span.start != 0 && span.end != 0) return span;
    if (request.is_live()) fail_usage("say with -S where the replay of sacct's history begins, or give --input");
    Request survey = request;
    survey.spec.alerts.clear();
    survey.spec.selection.window.reset();
    const JobTotals jobs = lead_run(link, survey, progress, Purpose::one_of_several_runs).jobs;
    if (!jobs.earliest || !jobs.latest) fail("the input holds no job with a time, so there is nothing to replay");
    return {span.start != 0 ? span.start : *jobs.earliest, span.end != 0 ? span.end : *jobs.latest};
}

std::vector<std::int64_t> week_ends(const Window& span, const Zone& zone) {
    std::vector<std::int64_t> ends;
    for (std::int64_t end = span.end; ends.empty() || end > span.start;
         end = zone.add_days(span.end, -7 * std::ssize(ends))) {
        if (ends.size() == most_weeks) fail_usage("a replay is limited to {} weeks; give a later -S", most_weeks);
        ends.push_back(end);
    }
    return ends;
}

Outcome run_week(Link& link, Request& request, std::int64_t now, const Progress& progress, bool is_last_run) {
    RunSpec& spec = request.spec;
    spec.context.now = now;
    spec.context.window = spec.selection.window = Window{spec.zone().add_days(now, -spec.context.days), now};
    spec.telemetry_settings.jobs_known = {spec.selection.window->start * 1000, now * 1000};
    if (spec.telemetry_settings.states_until_s) spec.telemetry_settings.states_until_s = now;
    return lead_run(link, request, progress, is_last_run ? Purpose::run : Purpose::one_of_several_runs);
}

Outcome lead_replay(Link& link, Request& request, const Snoozes& snoozes, const Progress& progress,
                    const WeekVisit& visit) {
    const Window span = span_to_replay(link, request, progress);
    const std::vector<std::int64_t> ends = week_ends(span, request.spec.zone());
    // The last week runs first, and on the input as given, so that errors and bad records name the user's own files.
    Outcome outcome = run_week(link, request, span.end, progress, ends.size() == 1);
    const std::int64_t last_weeks_jobs = outcome.jobs.selected;
    Tally tally{request.spec.context, snoozes, visit};
    run_earlier_weeks(link, request, {ends.begin() + 1, ends.end()}, progress, tally, outcome);
    tally.add(outcome.findings, last_weeks_jobs, span.end);
    request.spec.selection.window = span;
    outcome.findings = tally.tables();
    return outcome;
}

}  // namespace sluice
