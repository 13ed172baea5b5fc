#include "app/review_command.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "accounting/sstat.hpp"
#include "alerts/review/reviews.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "report/plain_table.hpp"
#include "report/review_report.hpp"

namespace sluice {
namespace {

void add_live_use(std::vector<Review>& reviews, Log& log) {
    std::map<std::int64_t, JobReview*> running;
    std::set<std::int64_t> numbers;
    for (Review& review : reviews) {
        auto* each = std::get_if<JobReview>(&review);
        if (!each || each->job.phase() != Phase::running || !each->job.slurm_number()) continue;
        running[*each->job.slurm_number()] = each;
        numbers.insert(*each->job.slurm_number());
    }
    if (running.empty()) return;
    try {
        for (const auto& [number, use] : ask_sstat(numbers, [](std::uint64_t /*bytes*/) {})) {
            if (running.contains(number)) running.at(number)->live = use;
        }
    } catch (const Error& error) {
        log.detail(fmt::format("there are no figures for running steps: {}", error.what()));
    }
}

std::string not_found_text(const std::vector<std::string>& ids, const CommandLine& line, const Request& request) {
    const Selection& selection = request.spec.selection;
    Filter others = selection.filter;
    others.jobs.clear();
    const bool is_local = request.is_live() && line.clusters.empty();
    std::string text = fmt::format("there is no job {} {}", join(ids, " or "),
                                   is_local            ? "on this cluster"
                                   : request.is_live() ? "in sacct's answer"
                                                       : "in the input");
    if (!others.is_empty() || selection.window || !selection.partitions.empty() ||
        (!request.is_live() && !selection.clusters.empty()))
        text += " that the other options select";
    if (is_local) text += "; to look on other clusters, add -M all";
    const auto task = std::find_if(ids.begin(), ids.end(), [](const std::string& id) { return contains(id, "_"); });
    if (task != ids.end())
        text += fmt::format("; a task that has not started is shown with its array, by sluice {}",
                            task->substr(0, task->find('_')));
    return text;
}

void write_own_jobs(const ReviewedJobs& jobs, Format format, const RunSpec& spec, const Terminal& terminal,
                    Output& output) {
    std::vector<GroupReview> groups = review_by_name(jobs);
    if (format != Format::text) {
        const std::vector<Review> all{std::make_move_iterator(groups.begin()), std::make_move_iterator(groups.end())};
        return write_review_records(all, format, output);
    }
    const std::string period = period_text({spec.selection.window, spec.zone()});
    const std::string user = printable(join(spec.selection.filter.users, ", "));
    write_name_reviews(groups, period.empty() ? user : user + ", " + period, terminal, output);
}

}  // namespace

void write_reviews(Outcome& outcome, const CommandLine& line, const Setup& setup, const Terminal& terminal, Log& log,
                   Output& output) {
    const Request& request = setup.request;
    const ReviewedJobs jobs = [&](const auto& visit) { outcome.job_rows.for_each_reviewed(visit); };
    if (line.task == Task::me) return write_own_jobs(jobs, line.format, request.spec, terminal, output);

    ReviewsById found = review_by_id(jobs, request.spec.selection.filter.jobs);
    if (!found.not_found.empty()) {
        const std::string problem = not_found_text(found.not_found, line, request);
        if (found.reviews.empty()) fail("{}", problem);
        log.error(outcome.failures.emplace_back(problem));
    }
    // sstat knows only the local cluster, where the same number is another job.
    if (request.is_live() && line.clusters.empty()) add_live_use(found.reviews, log);
    if (line.format != Format::text) return write_review_records(found.reviews, line.format, output);
    for (const Review& review : found.reviews) {
        const auto* job = std::get_if<JobReview>(&review);
        output.write(&review == found.reviews.data() ? "" : "\n");
        output.write(job ? job_review_text(*job, request.spec.zone(), terminal)
                         : array_review_text(std::get<GroupReview>(review), terminal));
    }
}

}  // namespace sluice
