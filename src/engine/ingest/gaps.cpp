#include "engine/ingest/gaps.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace sluice {
namespace {

template <class Tally, class Add>
std::map<std::string, Tally, std::less<>> tally_clusters(StoreWriter& store, const Tick& tick, const Add& add) {
    std::map<std::string, Tally, std::less<>> tallies;
    for (const Segment& segment : store.manifest().segments) {
        read_segment(store.folder(), segment, tick, [&](const Job& job) {
            if (job.cluster.empty()) return;
            auto found = tallies.find(job.cluster);
            if (found == tallies.end()) found = tallies.emplace(job.cluster, Tally{}).first;
            add(job, found->second);
        });
    }
    return tallies;
}

Maybe submission_of(const Job& job) {
    return job.submit ? job.submit : Window::first_moment_of(job);
}

}  // namespace

std::map<std::string, std::int64_t> last_submissions(StoreWriter& store, std::int64_t now, const Tick& tick) {
    const auto add = [&](const Job& job, Maybe& last) {
        if (submission_of(job) <= now) keep_max(last, submission_of(job));
    };
    std::map<std::string, std::int64_t> times;
    for (const auto& [cluster, last] : tally_clusters<Maybe>(store, tick, add)) {
        if (last) times[cluster] = *last;
    }
    return times;
}

std::string gap_warning(const std::string& cluster, const Window& gap, const Zone& zone) {
    return fmt::format(
        "the store may lack the jobs of cluster {0} from {1} to {2}; to fetch them from sacct, ingest "
        "with -M {0} -S {1} and without --input",
        printable(cluster), zone.iso(gap.start), zone.iso(gap.end));
}

std::vector<std::string> warn_of_gaps(StoreWriter& store, std::size_t first_new, const Zone& zone, const Tick& tick) {
    const Manifest& manifest = store.manifest();
    Maybe fetched_from;
    for (const auto& [key, windows] : manifest.fetched) {
        if (!windows.empty()) keep_min(fetched_from, windows.front().start);
    }
    const auto is_older = [&](const Segment& each) { return each.reach.least && each.reach.least < fetched_from; };
    if (std::none_of(manifest.segments.begin() + static_cast<std::ptrdiff_t>(first_new), manifest.segments.end(),
                     is_older))
        return {};

    struct Sides {
        Maybe last_submitted, last_ended;  // of the jobs that were over before the fetched time
        bool has_later = false;
    };
    const auto add = [&](const Job& job, Sides& sides) {
        const Maybe last = Window::last_moment_of(job);
        sides.has_later = sides.has_later || last >= fetched_from;
        if (last >= fetched_from) return;
        keep_max(sides.last_submitted, submission_of(job));
        keep_max(sides.last_ended, last);
    };
    std::vector<std::string> warnings;
    for (const auto& [cluster, sides] : tally_clusters<Sides>(store, tick, add)) {
        if (sides.has_later && sides.last_submitted && *sides.last_ended + least_told_gap_s < fetched_from)
            warnings.push_back(gap_warning(cluster, {*sides.last_submitted, *fetched_from}, zone));
    }
    return warnings;
}

}  // namespace sluice
