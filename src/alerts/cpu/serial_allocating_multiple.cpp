// Jobs that ask for several cores and keep just one busy.
#include "alerts/job_list_alert.hpp"

namespace sluice {
namespace {

namespace of = job_column;
using enum Column::Kind;

class SerialAllocatingMultiple final : public JobListAlert {
public:
    explicit SerialAllocatingMultiple(const AlertSetup& setup) : JobListAlert{setup} {
        const Expr one_core_pct = to_tenths(100 / col::whole_cores);
        admit();
        where(bounding(Reach::kind, that("it ran on one node", "it did not run on one node", col::nodes == 1)));
        where(bounding(Reach::kind, above("cores", col::cores, 1)));
        where(bounding(Reach::kind, above("cores", col::whole_cores, 1)));
        if (section().flag("ignore_job_arrays"))
            where(that("it is no array task (ignore_job_arrays)", "it is an array task, and ignore_job_arrays is set",
                       !is_in_array()));
        needs(cpu().reason);
        where(above("CPU efficiency", cpu().pct, 0));
        where(at_most("busy cores", cpu().pct / one_core_pct, 1));
        where(above("busy cores", cpu().pct / one_core_pct, limit("lower_ratio")));
        flag((col::cores - rounded_down(col::cores / col::whole_cores)) * counted_s(), {cpu().pct, one_core_pct});
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        finding.table.columns = {
            {"rank", "", position},     {"user", "User"},          {"wasted_cpu_hours", "CPU-Hours-Wasted", integer},
            {"mean_cores", "AvgCores"}, {"jobs", "Jobs", integer}, {"job_ids", "JobID"},
            {"emails", "Emails"}};
        const GroupList users = worst_first(groups);
        std::int64_t rank = 0;
        for (const Group& user : users) {
            if (!is_among_top(user.key(), ++rank)) continue;
            const std::vector<KeptJob> jobs = by_job_id(jobs_of(user));
            const std::int64_t hours = round_even(waste_hours(user));
            std::int64_t cores = 0;
            for (const KeptJob& job : jobs) cores += job.cores;
            finding.table.rows.push_back({{std::ssize(finding.table.rows) + 1},
                                          {user.key()},
                                          {hours},
                                          tenths_cell(ratio(cores, std::ssize(jobs))),
                                          {std::ssize(jobs)},
                                          {id_list(jobs, count_of_key("max_num_jobid_admin"))},
                                          {}});
            if (needs_letters()) finding.letters.push_back(letter(jobs, hours));
        }
        note_hidden(std::ssize(users) - std::ssize(finding.table.rows), finding);
    }

private:
    Remark remark() const override {
        return {.topic = Remark::Topic::cores,
                .vagueness = 1,
                .change = "ask for fewer cores",
                .advice =
                    "More cores do not speed up a program that was not written for them. If it can use threads, keep "
                    "the cores and set OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK.",
                .fact = [](const JobRefs&) { return std::string{"just one core seems to have been busy"}; },
                .hours = scored_hours};
    }

    bool is_enough(double hours, Checks checks) const override {
        return checks.above("wasted CPU-hours", hours, "cpu_hours_threshold", section().number("cpu_hours_threshold"));
    }

    Letter letter(const std::vector<KeptJob>& jobs, std::int64_t hours) const {
        const Table table = table_of(
            jobs, {of::id(),
                   of::partition(),
                   of::cores("CPU-Cores"),
                   {{"", "CPU-Util"}, [](const KeptJob& job) { return brief_cell(job.figures[0], "%", 100); }},
                   {{"", "100%/CPU-Cores"}, [](const KeptJob& job) { return brief_cell(job.figures[1], "%", 100); }},
                   of::real_hours()});
        Table shown = table;
        shown.rows.resize(std::min({jobs.size(), count_of_key("num_jobs_display"), most_letter_rows}));
        Letter letter =
            letter_about({jobs.begin(), jobs.begin() + std::max<std::ptrdiff_t>(1, std::ssize(shown.rows))}, shown);
        letter.tags["PARTITIONS"] = partitions_of(jobs);
        letter.tags["SBATCH-FIT"] = fit_tag(jobs, fit_of(jobs));
        letter.tags["NUM-JOBS"] = fmt::to_string(jobs.size());
        letter.tags["CASE"] = case_phrase(shown.rows.size(), std::ssize(jobs));
        letter.tags["CPU-HOURS"] = fmt::to_string(hours);
        if (const auto cores = section().number("cores_per_node"); cores > 0) {
            letter.tags["NUM-NODES"] =
                fmt::to_string(round_even(real_of(hours) / *cores / real_of(24 * context().days)));
        }
        letter.log_rows = log_rows_of(table, {"JobID", "Partition", "CPU-Cores", "CPU-Util", "Hours"}, {"%"});
        return letter;
    }
};

}  // namespace

AlertKind serial_allocating_multiple() {
    using Type = Option::Type;
    return {.flag = "serial-allocating-multiple",
            .help = "Serial programs that were given several cores",
            .title = "Serial Jobs Allocating Multiple CPU-Cores",
            .log_folder = "serial_allocating_multiple",
            .chart_title = "SERIAL CODE ALLOCATING MULTIPLE CPU-CORES",
            .needs = needs_cpu_use,
            .columns = {{Field::nnodes, Field::alloc_tres}},
            .options = {required_number("cpu_hours_threshold", "100"),
                        required_number("lower_ratio", "0.85"),
                        {"num_top_users", Type::count, "5"},
                        {"num_jobs_display", Type::count, "10"},
                        {"max_num_jobid_admin", Type::count, "3", "max_num_jobid"},
                        {"ignore_job_arrays", Type::flag, "false"},
                        {"cores_per_node", Type::number}},
            .waste_unit = "CPU-hours",
            .tags = {job_tags, {"CASE,CPU-HOURS"}, {"NUM-NODES", "cores_per_node"}},
            .make = make_alert<SerialAllocatingMultiple>};
}

}  // namespace sluice
