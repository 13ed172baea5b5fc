#include "alerts/review/group_tally.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "alerts/review/cause.hpp"
#include "alerts/wording.hpp"
#include "base/text.hpp"
#include "model/quantities.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

constexpr std::size_t most_ids_kept = 5;
constexpr std::size_t most_causes_told = 3;

// Between the two nearest values, as numpy and R have it.
double interpolated(const std::vector<std::int64_t>& sorted, std::size_t percent) {
    const std::size_t place = (sorted.size() - 1) * percent;
    const Wide below = sorted[place / 100];
    const Wide above = sorted[(place + 99) / 100];
    return ratio(100 * below + (above - below) * static_cast<Wide>(place % 100), 100);
}

// The bad endings come first, and then the commonest waste.
std::vector<Cause> problems_of(const GroupReview& group) {
    std::vector<Cause> problems;
    for (const auto& [cause, sample] : group.causes) {
        if (is_problem(cause)) problems.push_back(cause);
    }
    const auto weight = [&](Cause cause) { return cause <= Cause::failed ? group.jobs + 1 : group.count_with(cause); };
    std::stable_sort(problems.begin(), problems.end(), [&](Cause a, Cause b) { return weight(a) > weight(b); });
    return problems;
}

std::string problem_sentence(const GroupReview& group, const std::vector<Cause>& problems, std::string_view noun) {
    if (group.jobs == 1) return fmt::format("It {}.", text_of(problems.front()).phrase);
    if (group.count_with(problems.front()) == group.jobs)
        return fmt::format("Every {} {}.", noun, text_of(problems.front()).phrase);
    std::vector<std::string> parts;
    std::int64_t others = 0;
    for (const Cause cause : problems) {
        if (parts.size() < most_causes_told) {
            parts.push_back(fmt::format("{} {}", group.count_with(cause), text_of(cause).phrase));
        } else {
            others += group.count_with(cause);
        }
    }
    if (others > 0) parts.push_back(fmt::format("{} had some other problem", others));
    return fmt::format("Of {}, {}.", count_of(group.jobs, noun), listing(parts));
}

void judge_group(GroupReview& group, const UnmeasuredCounts& unmeasured) {
    const std::string_view noun = group.array ? "task" : "job";
    const std::vector<Cause> problems = problems_of(group);
    group.cause = problems.empty() ? group.causes.begin()->first : problems.front();
    if (!problems.empty()) {
        group.sentence = problem_sentence(group, problems, noun);
    } else if (group.count_with(Cause::pending) == group.jobs) {
        group.sentence = fmt::format("No {} has started yet.", noun);
    } else if (group.cause <= Cause::running) {
        group.cause = Cause::running;
        group.sentence = fmt::format("No {} has gone wrong so far.", noun);
    } else if (unmeasured.total() > 0) {
        group.cause = Cause::unmeasured;
        group.sentence = fmt::format("Every {} completed, but the use of {} is unknown, as a rule because {}.", noun,
                                     unmeasured.total(), text_of(unmeasured.reasons().front()).cause);
    } else if (group.count_with(Cause::too_short) == group.jobs) {
        group.sentence = fmt::format("Every {} completed, and was too short for its use to be judged.", noun);
    } else {
        group.cause = Cause::none;
        group.sentence = "Nothing went wrong.";
    }
}

}  // namespace

void GroupTally::add(const ReviewedJob& job, const EarlierAttempts& earlier) {
    const Row& row = job.row;
    const std::string_view id = row.text(col::job_id);
    if (review_.jobs == 0) {
        review_.cluster = row.text(col::cluster);
        review_.name = row.text(col::job_name);
        review_.user = row.text(col::user);
    }
    const bool is_range = job.kind() == JobId::Kind::array_range;
    const std::int64_t count = is_range ? tasks_in_range(id) : 1;
    review_.jobs += count;
    review_.may_have_more |= is_range && contains(id, "...");
    review_.earlier_runs += earlier.count;
    auto state = review_.states.find(job.state());
    if (state == review_.states.end()) state = review_.states.emplace(job.state(), 0).first;
    state->second += count;

    const Cause cause = cause_of(job, earlier);
    JobSample& sample = review_.causes[cause];
    sample.count += count;
    if (sample.ids.size() < most_ids_kept) sample.ids.emplace_back(id);
    if (cause == Cause::unmeasured) unmeasured_.add(job.unmeasured_reason());
    for (const Diagnosis& diagnosis : job.details.diagnoses) {
        DiagnosedJobs& jobs = review_.diagnoses[diagnosis.kind];
        if (jobs.count++ == 0) jobs.first_id = id;
        jobs.gpu_s += diagnosis.gpu_s;
    }
    request_.add(job, earlier);
    if (!job.has_started()) return;

    keep_max(review_.cores, row[col::cores]);
    keep_max(review_.gpus, row[col::gpus]);
    keep_max(review_.memory_bytes, row[col::memory_bytes]);
    keep_max(review_.time_limit_s, row[col::time_limit_s]);
    gpu_s_ += Wide{row[col::gpus].value_or(0)} * row[col::elapsed_s].value_or(0);
    cpu_s_ += Wide{row[col::cores].value_or(0)} * row[col::elapsed_s].value_or(0);
    add_measure(GroupMeasure::wait, job.wait_s(), id);
    if (job.phase() != Phase::ended) return;
    add_measure(GroupMeasure::time, row[col::elapsed_s], id);
    add_measure(GroupMeasure::cpu, job.cpu_ppm(), id);
    add_measure(GroupMeasure::memory, job.memory_used_bytes(), id);
    add_measure(GroupMeasure::gpu, job.gpu_ppm(), id);
    add_measure(GroupMeasure::gpu_memory, row[col::gpu_memory_used_bytes], id);
    review_.gpu_is_upper_bound |= job.gpu_is_upper_bound();
}

void GroupTally::add_measure(GroupMeasure measure, Maybe value, std::string_view id) {
    if (!value) return;
    Values& values = values_.at(static_cast<std::size_t>(measure));
    if (values.all.empty() || *value < values.least.value) values.least = {measure, std::string{id}, *value};
    if (values.all.empty() || *value > values.greatest.value) values.greatest = {measure, std::string{id}, *value};
    values.all.push_back(*value);
}

// By a factor of two, and by enough to matter.
void GroupTally::find_outliers() {
    constexpr std::int64_t least_jobs = 3;
    const auto look = [&](GroupMeasure measure, bool is_greatest, double least_gap) {
        const Values& values = values_.at(static_cast<std::size_t>(measure));
        const Outlier& job = is_greatest ? values.greatest : values.least;
        const double high = std::max(to_real(job.value), review_[measure].median);
        const double low = std::min(to_real(job.value), review_[measure].median);
        if (review_[measure].jobs >= least_jobs && high >= 2 * low && high - low >= least_gap)
            review_.outliers.push_back(job);
    };
    look(GroupMeasure::time, true, least_judged_s);
    look(GroupMeasure::time, false, least_judged_s);
    look(GroupMeasure::memory, true, gibibyte);
    look(GroupMeasure::cpu, false, 20 * percent_ppm);
    look(GroupMeasure::gpu, false, 20 * percent_ppm);
}

GroupReview GroupTally::finish() && {
    for (std::size_t i = 0; i < values_.size(); ++i) {
        std::vector<std::int64_t>& all = values_.at(i).all;
        if (all.empty()) continue;
        std::sort(all.begin(), all.end());
        review_.measures.at(i) = {std::ssize(all), all.front(), interpolated(all, 50), interpolated(all, 95),
                                  all.back()};
    }
    find_outliers();
    judge_group(review_, unmeasured_);
    review_.sbatch = request_.sbatch_lines();
    review_.doubles = request_.doubles();
    return std::move(review_);
}

}  // namespace sluice
