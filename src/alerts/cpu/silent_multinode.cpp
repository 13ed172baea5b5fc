// Jobs on several nodes that exchanged almost nothing, which as a rule are serial programs.
#include "alerts/job_list_alert.hpp"

namespace sluice {
namespace {

namespace of = job_column;

class SilentMultinode final : public JobListAlert {
public:
    using JobListAlert::JobListAlert;

    void add(const MeasuredJob& job, Fold& fold) const override {
        const Job& record = job.record();
        const Checks checks = job.checks();
        if (!scope().admits(job) || !checks.above("nodes", real_of(record.nodes), "", 1)) return;
        // A kernel's counters lack RDMA, so by them a busy MPI job would look silent.
        const TelemetryReadings* telemetry = job.telemetry();
        if (!telemetry || !telemetry->sent_bytes || !telemetry->traffic_is_by_cards)
            return leave_out(job, Unmeasured::no_data, fold);
        const double bytes = real_of(telemetry->sent_bytes) + real_of(telemetry->received_bytes);
        const double kib_per_s = bytes / 1024 / real_of(record.nodes) / real_of(record.elapsed_s);
        if (!checks.at_most("KiB/s for each node", kib_per_s, "max_kib_per_second", most_kib_per_s_)) return;
        const double spare_cores = real_of(record.cores) * (1 - 1 / real_of(record.nodes));
        flag(job, fold, spare_cores * real_of(job.counted_s()), {kib_per_s, job.cpu_pct().value_or(-1)});
    }

    void judge(const Groups& groups, Finding& finding) const override {
        finding.table = table(jobs_by_user(groups));
        for (const GroupEntry* user : addressees(groups)) {
            const Table own = table(jobs_of(user));
            finding.letters.push_back(letter_about(jobs_of(user), own.without({"user", "partition", "emails"})));
            finding.letters.back().log_rows =
                log_rows_of(own, {"JobID", "Partition", "Nodes", "KiB/s-per-Node", "Hours"});
        }
    }

private:
    bool is_enough(double hours, Checks checks) const override {
        return checks.at_least("CPU-hours beyond one node", hours, "cpu_hours_threshold",
                               number("cpu_hours_threshold"));
    }

    static Table table(const std::vector<KeptJob>& jobs) {
        return table_of(
            jobs, {of::id(),
                   of::user(),
                   of::partition(),
                   of::nodes(),
                   of::cores(),
                   of::hours(),
                   {{"kib_per_second_per_node", "KiB/s-per-Node"},
                    [](const KeptJob& job) { return tenths_cell(job.figures[0]); }},
                   {{"cpu_efficiency_pct", "CPU-Eff"},
                    [](const KeptJob& job) { return job.figures[1] < 0 ? Cell{} : brief_cell(job.figures[1], "%"); }},
                   of::emails()});
    }

    double most_kib_per_s_ = number("max_kib_per_second");
};

}  // namespace

AlertKind silent_multinode() {
    return {.flag = "silent-multinode",
            .help = "Jobs on several nodes that exchanged almost no traffic",
            .title = "Multinode Jobs Without Network Traffic",
            .log_folder = "silent_multinode",
            .chart_title = "SILENT MULTINODE JOBS",
            .needs = "the cards' counters in a collector's spool, for a job that had its nodes to itself",
            .columns = {{Field::nnodes, Field::alloc_tres}},
            .options = {{"max_kib_per_second", Option::Type::number, "10"},
                        {"cpu_hours_threshold", Option::Type::number, "0"}},
            .is_from_jds = false,
            .waste_unit = "CPU-hours",
            .make = make_alert<SilentMultinode>};
}

}  // namespace sluice
