#include "engine/ingest/sacct.hpp"

#include <algorithm>
#include <set>

#include <map>
#include <utility>
#include "accounting/job_visibility.hpp"
#include "accounting/sacct.hpp"
#include "base/text.hpp"
#include "engine/ingest/gaps.hpp"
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

// What the manifest records a fetch under.
std::string key_of(std::vector<std::string> clusters) {
    std::sort(clusters.begin(), clusters.end());
    return checksum_of(join(clusters, ","));
}

std::vector<Window> windows_under(const std::map<std::string, std::vector<Window>>& windows, const std::string& key) {
    const auto found = windows.find(key);
    return found == windows.end() ? std::vector<Window>{} : found->second;
}

bool has_given_start(const Request& request) {
    return request.spec.selection.window && request.spec.selection.window->start != 0;
}

Window wanted_window(const Request& request, const Manifest& manifest, const std::string& key) {
    const AlertContext& context = request.spec.context;
    Window wanted = request.spec.selection.window.value_or(Window{0, context.now});
    wanted.end = std::min(wanted.end, context.now);
    if (has_given_start(request)) return wanted;
    const std::vector<Window> fetched = windows_under(manifest.fetched, key);
    const std::vector<Window> partly = windows_under(manifest.partly_fetched, key);
    wanted.start = fetched.empty() ? wanted.end - context.days * day_s : fetched.back().start;
    if (fetched.empty() && !partly.empty()) wanted.start = std::min(wanted.start, partly.front().start);
    return wanted;
}

// Some clusters' jobs of some time.
struct Fetch {
    std::vector<std::string> clusters;
    Window window;
    bool joins_stored_jobs = false;
};

// For each cluster whose stored jobs end before `start`, the time in between. An earlier attempt at that may have
// stored later jobs without all those before them, so what it recorded counts too.
std::vector<Fetch> catch_ups(StoreWriter& store, const Request& request, std::int64_t start, const Tick& tick) {
    std::vector<Fetch> fetches;
    for (const auto& [cluster, submitted] : last_submissions(store, request.spec.context.now, tick)) {
        const std::vector<std::string>& named = request.spec.selection.clusters;
        if (!named.empty() && !is_listed(named, cluster)) continue;
        const std::vector<Window> fetched = windows_under(store.manifest().fetched, key_of({cluster}));
        const std::vector<Window> partly = windows_under(store.manifest().partly_fetched, key_of({cluster}));
        std::int64_t from = submitted;
        if (!fetched.empty()) from = std::min(from, fetched.back().end);
        if (!partly.empty()) from = std::min(from, partly.front().start);
        if (from < start) fetches.push_back({{cluster}, {from - late_record_s, start}, from == submitted});
    }
    return fetches;
}

class HistoryFetcher {
public:
    HistoryFetcher(StoreWriter& store, const Request& request, std::int64_t since, const Tick& tick,
                   const LoadFiles& load)
        : store_{store},
          request_{request},
          tick_{tick},
          load_{load},
          sacct_{request.sacct_timeout_s, tick},
          visibility_{request.sacct_timeout_s, tick} {
        external_.stored = fetch_stored_summaries(request, since, tick);
        open_ = stored_as_open(store, request, tick);
        sacct_.limit_slices_to(widest_slice_s);
    }

    void fetch(const Fetch& wanted) {
        const std::string key = key_of(wanted.clusters);
        sacct_.jobs_in(wanted.window, wanted.clusters, {}, [&](const Window& slice, File jobs) {
            const std::int64_t count = load_with_steps(std::move(jobs), std::pair{key, slice});
            // This slice should have had the store's last job again.
            if (wanted.joins_stored_jobs && slice.start == wanted.window.start && count == 0)
                warn_of_purge(wanted.clusters.front(), slice);
            unrecorded_.emplace_back(key, slice);
            if (visibility_.hides_jobs()) return store_.commit();
            for (const auto& [its_key, each] : std::exchange(unrecorded_, {}))
                store_.manifest().add_fetched(its_key, each);
            store_.commit();
        });
    }

    // Gives the warnings.
    std::vector<std::string> finish() {
        // Dumps of clusters that this slurmdbd does not know may share the store.
        std::erase_if(open_, [&](const auto& entry) { return !seen_clusters_.contains(entry.first); });
        load_with_steps(sacct_.jobs_numbered(open_, false), std::nullopt);
        warnings_.insert(warnings_.end(), sacct_.warnings().begin(), sacct_.warnings().end());
        warn_of_unseen(request_.spec.selection.clusters, seen_clusters_, "cluster", warnings_);
        if (visibility_.hides_jobs()) {
            warnings_.push_back(fmt::format("{}, so this time does not count as fetched; {}", visibility_.description(),
                                            visibility_.remedy()));
        }
        return warnings_;
    }

private:
    using Slice = std::pair<std::string, Window>;  // with its key

    // Gives the number of jobs.
    std::int64_t load_with_steps(File jobs, const std::optional<Slice>& slice) {
        JobNumbers need_steps;
        std::int64_t count = 0;
        for_each_job(jobs, tick_, [&](const Job& job) {
            ++count;
            visibility_.add(job);
            if (!job.slurm_number()) return;
            const std::string& cluster = *seen_clusters_.emplace(job.cluster).first;
            open_[cluster].erase(*job.slurm_number());
            const bool has_summary = is_summary_text(job.admin_comment) || external_.stored_for(job);
            if (job.state.phase == Phase::ended && job.ran() && !has_summary)
                need_steps[cluster].insert(*job.slurm_number());
        });
        // Before the jobs, so that no commit has them without it.
        if (slice && visibility_.hides_jobs()) store_.manifest().add_partly_fetched(slice->first, slice->second);
        InputResolver resolver;
        load_({resolver.adopt(std::move(jobs), "sacct's output"),
               resolver.adopt(sacct_.jobs_numbered(need_steps, true), "sacct's output with steps")},
              external_);
        return count;
    }

    void warn_of_purge(const std::string& cluster, const Window& slice) {
        const Zone& zone = request_.spec.zone();
        warnings_.push_back(
            fmt::format("sacct has no job of cluster {} from {} to {}, where the store's jobs ended; if slurmdbd has "
                        "purged that time, ingest its archives",
                        printable(cluster), zone.iso(slice.start), zone.iso(slice.end)));
    }

    StoreWriter& store_;
    const Request& request_;
    const Tick& tick_;
    const LoadFiles& load_;
    Sacct sacct_;
    JobVisibility visibility_;
    ExternalSummaries external_;
    JobNumbers open_;
    std::set<std::string, std::less<>> seen_clusters_;
    // A later slice may show that nothing was hidden from an earlier one.
    std::vector<Slice> unrecorded_;
    std::vector<std::string> warnings_;
};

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

std::vector<std::string> fetch_history(StoreWriter& store, const Request& request, bool rereads, const Tick& tick,
                                       const LoadFiles& load) {
    std::vector<std::string> clusters = request.spec.selection.clusters;
    std::sort(clusters.begin(), clusters.end());
    const std::vector<Window> fetched = windows_under(store.manifest().fetched, key_of(clusters));
    const Window wanted = wanted_window(request, store.manifest(), key_of(clusters));
    std::vector<Fetch> fetches = fetched.empty() ? catch_ups(store, request, wanted.start, tick) : std::vector<Fetch>{};
    std::vector<std::string> warnings;
    if (has_given_start(request)) {
        for (const Fetch& each : std::exchange(fetches, {})) {
            if (each.window.end - each.window.start > least_told_gap_s)
                warnings.push_back(gap_warning(each.clusters.front(), each.window, request.spec.zone()));
        }
    }
    for (const Window& gap : windows_to_fetch(wanted, rereads ? std::vector<Window>{} : fetched))
        fetches.push_back({clusters, gap});
    if (fetches.empty()) return warnings;

    const auto start_of = [](const Fetch& each) { return each.window.start; };
    HistoryFetcher fetcher{store, request, start_of(*std::ranges::min_element(fetches, {}, start_of)), tick, load};
    for (const Fetch& each : fetches) fetcher.fetch(each);
    for (std::string& warning : fetcher.finish()) warnings.push_back(std::move(warning));
    return warnings;
}

}  // namespace sluice
