#include "engine/ingest/sacct.hpp"

#include <algorithm>
#include <set>

#include "accounting/job_visibility.hpp"
#include "accounting/sacct.hpp"
#include "engine/input/sources.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

constexpr std::int64_t late_record_s = hour_s;
// sacct holds its whole reply in memory, and a killed ingest loses the slice that it was fetching.
constexpr std::int64_t widest_slice_s = 7 * day_s;

// Such a job's end may have reached slurmdbd too late for the window in which it lies.
JobNumbers stored_as_open(StoreWriter& store, const Request& request, const Tick& tick) {
    std::vector<Segment> segments = store.manifest().segments;
    std::erase_if(segments, [](const Segment& segment) { return segment.open_rows == 0; });
    const WorkPlan work = plan_segments(store.folder(), segments, {}, 1);
    JobNumbers numbers;
    JobReader{work, std::nullopt, request.spec.zone(), tick}.read([&](const Job& job, RecordId /*record_id*/) {
        if (job.state.phase != Phase::ended && job.slurm_number() && !job.cluster.empty() &&
            request.spec.selection.in_clusters(job)) {
            numbers[std::string{job.cluster}].insert(*job.slurm_number());
        }
    });
    return numbers;
}

Window wanted_window(const Request& request, const std::vector<Window>& fetched) {
    const AlertContext& context = request.spec.context;
    Window wanted = request.spec.selection.window.value_or(Window{0, context.now});
    wanted.end = std::min(wanted.end, context.now);
    if (wanted.start == 0) wanted.start = fetched.empty() ? wanted.end - context.days * day_s : fetched.back().start;
    return wanted;
}

}  // namespace

std::vector<Window> windows_to_fetch(Window wanted, const std::vector<Window>& fetched) {
    std::vector<Window> gaps;
    for (const Window& have : fetched) {
        if (wanted.start < std::min(have.start, wanted.end))
            gaps.push_back({wanted.start, std::min(have.start, wanted.end)});
        wanted.start = std::max({wanted.start, have.start, have.end - late_record_s});
    }
    if (wanted.start < wanted.end) gaps.push_back(wanted);
    return gaps;
}

std::vector<std::string> fetch_history(
    StoreWriter& store, const Request& request, bool rereads, const Tick& tick,
    const std::function<void(std::vector<InputPath>, const ExternalSummaries&)>& load) {
    std::vector<std::string> clusters = request.spec.selection.clusters;
    std::sort(clusters.begin(), clusters.end());
    const std::string key = checksum_of(join(clusters, ","));
    const std::vector<Window> fetched = store.manifest().fetched[key];
    const Window wanted = wanted_window(request, fetched);
    const std::vector<Window> gaps = windows_to_fetch(wanted, rereads ? std::vector<Window>{} : fetched);
    if (gaps.empty()) return {};

    Sacct sacct{request.sacct_timeout_s, tick};
    JobVisibility visibility{request.sacct_timeout_s, tick};
    ExternalSummaries external;
    external.stored = fetch_stored_summaries(request, gaps.front().start, tick);
    JobNumbers open = stored_as_open(store, request, tick);
    std::set<std::string, std::less<>> seen_clusters;
    const auto load_with_steps = [&](File jobs, const std::optional<Window>& slice) {
        JobNumbers need_steps;
        for_each_job(jobs, tick, [&](const Job& job) {
            visibility.add(job);
            if (!job.slurm_number()) return;
            const std::string& cluster = *seen_clusters.emplace(job.cluster).first;
            open[cluster].erase(*job.slurm_number());
            const bool has_summary = is_summary_text(job.admin_comment) || external.stored_for(job);
            if (job.state.phase == Phase::ended && job.ran() && !has_summary)
                need_steps[cluster].insert(*job.slurm_number());
        });
        // Before the jobs, so that no commit has them without it.
        if (slice && visibility.hides_jobs()) store.manifest().add_partly_fetched(key, *slice);
        InputResolver resolver;
        load({resolver.adopt(std::move(jobs), "sacct's output"),
              resolver.adopt(sacct.jobs_numbered(need_steps, true), "sacct's output with steps")},
             external);
    };

    sacct.limit_slices_to(widest_slice_s);
    // A later slice may show that nothing was hidden from an earlier one.
    std::vector<Window> unrecorded;
    for (const Window& gap : gaps) {
        sacct.jobs_in(gap, clusters, {}, [&](const Window& slice, File jobs) {
            load_with_steps(std::move(jobs), slice);
            unrecorded.push_back(slice);
            if (visibility.hides_jobs()) return store.commit();
            for (const Window& each : std::exchange(unrecorded, {})) store.manifest().add_fetched(key, each);
            store.commit();
        });
    }
    // Dumps of clusters that this slurmdbd does not know may share the store.
    std::erase_if(open, [&](const auto& entry) { return !seen_clusters.contains(entry.first); });
    load_with_steps(sacct.jobs_numbered(open, false), std::nullopt);
    std::vector<std::string> warnings = sacct.warnings();
    warn_of_unseen(clusters, seen_clusters, "cluster", warnings);
    if (visibility.hides_jobs()) {
        warnings.push_back(fmt::format("{}, so this time does not count as fetched; {}", visibility.description(),
                                       visibility.remedy()));
    }
    return warnings;
}

}  // namespace sluice
