#include "engine/ingest/removal.hpp"

#include <algorithm>

#include "engine/ingest/rewrite.hpp"

namespace sluice {
namespace {

// A job that still waits was there for as long as its dump saw it, however long ago it was submitted.
Maybe last_moment_of(const Job& job) {
    return std::max(job.last_seen(), job.seen_until);
}

}  // namespace

bool Removal::takes(const Job& job) const {
    const Maybe last = last_moment_of(job);
    return last && *last < before && (clusters.empty() || is_listed(clusters, job.cluster));
}

RemovalSurvey survey_removal(const std::string& folder, const Manifest& manifest, const Removal& removal,
                             const Tick& tick) {
    RemovalSurvey survey;
    std::set<std::string, std::less<>> stored_clusters;
    const auto is_stored = [&](const std::string& name) { return stored_clusters.contains(name); };
    for (const Segment& segment : manifest.segments) {
        const bool has_old_jobs = segment.reach.least && *segment.reach.least < removal.before;
        if (!has_old_jobs && std::all_of(removal.clusters.begin(), removal.clusters.end(), is_stored)) continue;
        bool loses_jobs = false;
        read_segment(folder, segment, tick, [&](const Job& job) {
            if (!stored_clusters.contains(job.cluster)) stored_clusters.emplace(job.cluster);
            if (!removal.takes(job)) return;
            loses_jobs = true;
            RemovalSurvey::Jobs& jobs = survey.by_cluster[std::string{job.cluster}];
            ++jobs.count;
            jobs.span.add(job.start ? job.start : job.submit);
            jobs.span.add(last_moment_of(job));
        });
        if (loses_jobs) survey.segments.push_back(segment);
    }
    stored_clusters.erase("");
    for (const std::string& name : removal.clusters) {
        if (is_stored(name)) continue;
        survey.warnings.push_back(
            fmt::format("{} has no job of cluster {}; it has {}", folder, printable(name),
                        stored_clusters.empty() ? "none with a cluster" : join(stored_clusters, ", ")));
    }
    return survey;
}

RemovalSurvey remove_jobs(StoreWriter& store, const Removal& removal, const Tick& tick) {
    RemovalSurvey survey = survey_removal(store.folder(), store.manifest(), removal, tick);
    for (const Segment& segment : survey.segments)
        drop_rows(store, segment, tick, [&](const Job& job) { return removal.takes(job); });
    if (!survey.segments.empty()) store.commit();
    return survey;
}

}  // namespace sluice
