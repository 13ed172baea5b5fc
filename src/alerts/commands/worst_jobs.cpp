// For the page: each user's jobs with the most unused hours in the window, with their profiles. Its section has `rows`,
// the number of GPU jobs, and of others, for each user in each account.
#include <algorithm>

#include "alerts/kind.hpp"
#include "base/text.hpp"
#include "model/diagnosis.hpp"

namespace sluice {
namespace {

constexpr std::size_t most_name_bytes = 80;

std::string percent_or_gap(Maybe ppm) {
    return ppm ? fmt::to_string(std::min<std::int64_t>(100, round_even(ratio(*ppm, percent_ppm)))) : "";
}

// The mean over the GPUs, which is unknown in a bin in which one of them is.
std::string gpu_series(const ProfileBins& bins) {
    std::vector<std::string> values;
    for (std::size_t bin = 0; bin < bins.size() && !bins.gpus.empty(); ++bin) {
        Maybe sum = 0;
        for (const GpuProfile& gpu : bins.gpus) {
            const Maybe ppm = gpu.bins.at(bin).utilization_ppm;
            sum = sum && ppm ? Maybe{*sum + *ppm} : Maybe{};
        }
        values.push_back(percent_or_gap(sum ? Maybe{*sum / std::ssize(bins.gpus)} : Maybe{}));
    }
    return join(values, ",");
}

std::string cpu_series(const ProfileBins& bins, std::int64_t cores) {
    std::vector<std::string> values;
    values.reserve(bins.size());
    for (const JobBin& bin : bins.job)
        values.push_back(
            percent_or_gap(bin.busy_millicores && cores > 0 ? Maybe{*bin.busy_millicores * 1000 / cores} : Maybe{}));
    return join(values, ",");
}

// From `job_name` on, in the order of the table's columns.
std::vector<std::string> texts_for_page(const MeasuredJob& job) {
    const std::string_view name = job.record().name;
    std::vector<std::string> texts{std::string{first_characters(name, most_name_bytes)} +
                                   (name.size() > most_name_bytes ? "…" : "")};
    const JobProfile* profile = job.profile();
    if (!profile) return texts;
    const auto unless_all_gaps = [](const std::string& series) {
        return series.find_first_not_of(',') == std::string::npos ? "" : series;
    };
    const Diagnoses diagnoses = diagnose(job);
    texts.insert(
        texts.end(),
        {fmt::format("{},{}", profile->whole.step_s, profile->whole.end_s - profile->whole.start_s),
         unless_all_gaps(gpu_series(profile->whole)), unless_all_gaps(cpu_series(profile->whole, job.whole_cores())),
         diagnoses.empty() ? "" : as_sentence(diagnoses.front().clause()) + " " + diagnoses.front().remedy()});
    return texts;
}

class WorstJobs final : public Alert {
public:
    explicit WorstJobs(const AlertSetup& setup) : Alert{setup, {col::cluster, col::account, col::user}} {
        where(that("it ran in the window, and has ended", run_.seconds() > 0 && !col::is_still_open));
        declare(col::gpus > 0 && is_trusted(gpu()), gpu());
        declare(col::gpus == 0, cpu());
    }

    // Every user's worst job comes before anyone's second, so that a cut costs depth rather than users.
    void judge(const GroupList& groups, Finding& finding) const override {
        Table& table = finding.table;
        for (const char* key : {"cluster", "account", "user", "job_id", "state", "start", "elapsed_seconds", "gpus",
                                "cores", "unused_hours", "efficiency_pct", "is_upper_bound", "job_name",
                                "profile_seconds", "gpu_profile", "cpu_profile", "diagnosis"})
            table.columns.push_back({key});
        for (std::size_t place = 0; place < count_of_key("rows"); ++place) {
            for (const Top worst : tops_) {
                GroupList owners = passing(groups, [&](const Group& group) { return place < group[worst].size(); });
                std::stable_sort(owners.begin(), owners.end(), [&](const Group& a, const Group& b) {
                    return a[worst][place].score > b[worst][place].score;
                });
                for (const Group& group : owners) {
                    table.rows.push_back(row_of(group, group[worst][place]));
                    table.rows.back().resize(table.columns.size(), {std::string{}});
                }
            }
        }
    }

private:
    void declare(const Expr& is_of_kind, const ResourceUse& use) {
        branch([&] {
            where(that("it is of this kind", is_of_kind));
            const Expr unused_ms = 1000 * use.measured_units * run_.seconds() - run_.share(use.whole_used_ms);
            where(that("it left measured time unused", unused_ms >= 1000));
            const Expr pct = use.whole_used_ms / (10 * use.measured_units * col::elapsed_s);
            tops_.push_back(top(count_of_key("rows"), {unused_ms, {pct, use.is_bound, col::start}, texts_for_page}));
        });
    }

    std::vector<Cell> row_of(const Group& group, const KeptJob& job) const {
        const std::int64_t start = round_even(job.figures[2]);
        std::vector<Cell> row{{std::string{group.key(0)}},
                              {std::string{group.key(1)}},
                              {job.user},
                              {job.id},
                              {job.state},
                              start > 0 ? Cell{context().zone.format(start, "%Y-%m-%d %H:%M")} : Cell{},
                              {job.elapsed_s},
                              {job.gpus},
                              {job.cores},
                              {ratio(job.score, 1000 * hour_s)},
                              {job.figures[0]},
                              {job.figures[1] > 0}};
        for (const std::string& text : job.texts) row.push_back({text});
        return row;
    }

    ClippedTime run_{context().window};
    std::vector<Top> tops_;  // of GPU jobs, and of the others
};

}  // namespace

AlertKind worst_jobs_command() {
    return {.flag = "worst-jobs",
            .help = "Each user's jobs with the most unused hours",
            .title = "Worst Jobs",
            .needs_profiles = true,
            .make = make_alert<WorstJobs>};
}

}  // namespace sluice
