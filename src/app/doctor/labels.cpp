// What a trial run shows of the telemetry: whether its node names and job labels lead to the jobs.
#include "app/doctor/checks.hpp"
#include "model/host_list.hpp"

namespace sluice {
namespace {

class Matches {
public:
    Matches(const std::vector<GpuRow>& gpus, std::int64_t max_gap_s) {
        for (const GpuRow& gpu : gpus) {
            Span& span = spans_[gpu.node];
            keep_min(span.first, gpu.first_epoch);
            keep_max(span.last, gpu.last_epoch);
            if (gpu.first_epoch && gpu.last_epoch <= *gpu.first_epoch + max_gap_s * (gpu.samples - 1))
                span.is_sparse = false;
        }
    }

    void add(const Row& row) {
        if (row[col::gpus] <= 0 || !row[col::start] || row[col::elapsed_s] < least_sampled_s) return;
        ++gpu_jobs;
        bool is_watched = true;
        bool is_sparse = false;
        const bool has_nodes = for_each_host(row.text(col::node_list), [&](std::string_view host) {
            const auto found = spans_.find(node_key(host));
            (found == spans_.end() ? dark_nodes : seen_nodes).insert(node_key(host));
            is_watched = is_watched && found != spans_.end() && found->second.holds(row);
            is_sparse = is_sparse || (is_watched && found->second.is_sparse);
        });
        // A summary comes first, and hides what the telemetry gave.
        if (row.source(col::gpu_source) == Source::summary) return;
        if (row.source(col::gpu_source) == Source::telemetry) {
            ++measured;
        } else if (has_nodes && is_watched) {
            (row[col::gpu_coverage] > 0 || is_sparse ? patchy : unattributed).emplace_back(row.text(col::job_id));
        }
    }

    std::int64_t gpu_jobs = 0;
    std::int64_t measured = 0;
    std::vector<std::string> unattributed, patchy;  // though their nodes were logged from their start to their end
    std::set<std::string> seen_nodes, dark_nodes;

private:
    struct Span {
        Maybe first, last;
        bool is_sparse = true;  // on average, each GPU's samples are too far apart to cover anything

        bool holds(const Row& row) const {
            return first && *first <= *row[col::start] + least_sampled_s / 2 &&
                   last >= *row[col::start] + *row[col::elapsed_s] - least_sampled_s / 2;
        }
    };

    std::map<std::string, Span> spans_;
};

}  // namespace

void check_labels(Outcome& outcome, const CommandLine& line, const Setup& setup, std::vector<Check>& checks) {
    const Checker checker{checks, "labels"};
    check_rejected(outcome.telemetry->rejected, line, {checks, "telemetry"});
    for (const std::string& warning : outcome.telemetry->warnings) {
        if (outcome.telemetry->clock_warnings.contains(warning)) {
            Checker{checks, "clocks"}.fail(warning, std::string{text_of(Unmeasured::clock).remedy});
        } else {
            checker.warn(warning, "see docs/telemetry.md for how a sample finds its job");
        }
    }
    const std::int64_t max_gap_s = setup.request.spec.telemetry_settings.max_gap_s;
    Matches matches{outcome.gpu_rows, max_gap_s};
    outcome.job_rows.for_each([&](const Row& row) { matches.add(row); });
    if (matches.gpu_jobs == 0) return checker.skip("no GPU job has run for a minute or more");

    if (!matches.dark_nodes.empty()) {
        checker.warn_or_fail(
            matches.seen_nodes.empty() && !outcome.gpu_rows.empty(),
            "GPU jobs ran without telemetry on " + some_of(matches.dark_nodes),
            "log those nodes too, or give their logs Slurm's node names with --node or telemetry-nodes; "
            "sluice telemetry shows the names in use");
    }
    if (!matches.unattributed.empty()) {
        checker.warn_or_fail(
            matches.measured == 0,
            "their nodes were logged, but no sample belongs to these jobs: " + some_of(matches.unattributed),
            "on shared nodes, give samples their job's id, by the label hpc_job or jobid or by a prolog; "
            "else check for a gap in the logs");
    }
    if (!matches.patchy.empty()) {
        checker.warn_or_fail(
            matches.measured == 0, "samples cover too little of these jobs: " + some_of(matches.patchy),
            fmt::format("log every GPU at least every {} s, or raise telemetry-max-gap-seconds", max_gap_s));
    }
    if (matches.measured > 0) {
        checker.ok(fmt::format("telemetry measures {} of {}", matches.measured, count_of(matches.gpu_jobs, "GPU job")));
    } else if (matches.unattributed.empty() && matches.patchy.empty()) {
        checker.skip("no GPU job without a summary ran wholly within the time of its nodes' logs");
    }
}

}  // namespace sluice
