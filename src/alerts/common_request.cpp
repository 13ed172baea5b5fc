#include "alerts/common_request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "alerts/wording.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

bool share_one_script(const std::vector<KeptJob>& jobs) {
    const KeptJob& first = jobs.front();
    return std::ranges::all_of(jobs, [&](const KeptJob& job) {
        return job.cluster() == first.cluster() &&
               (job.id == first.id || (job.is_task() && job.order.number == first.order.number));
    });
}

// One line of the request.
class CommonLine {
public:
    void add(Maybe needed, Maybe had) {
        is_known_ = is_known_ && needed;
        keep_max(most_needed_, needed);
        keep_min(least_had_, had);
    }

    Maybe value() const { return is_known_ && (!least_had_ || most_needed_ <= least_had_) ? most_needed_ : Maybe{}; }
    // Some job has this line, and the request does not.
    bool is_lost() const { return most_needed_ && !value(); }

private:
    bool is_known_ = true;
    Maybe most_needed_, least_had_;
};

}  // namespace

SuggestedRequest common_request(const std::vector<KeptJob>& jobs, const RelatedAttempts& related) {
    const SuggestedRequest first = related.fit_of(jobs.front());
    if (jobs.size() == 1) return first;
    std::map<std::pair<std::string, std::int64_t>, SuggestedRequest> arrays;
    const auto fit_of = [&](const KeptJob& job) {
        if (!job.is_task()) return related.fit_of(job);
        const auto [entry, is_new] = arrays.try_emplace({job.cluster(), job.order.number});
        if (is_new) entry->second = related.fit_of(job);
        return entry->second;
    };
    SuggestedRequest all;
    CommonLine node_cores, node_gib, minutes;
    bool has_one_shape = true;
    for (const KeptJob& job : jobs) {
        const SuggestedRequest fit = fit_of(job);
        node_cores.add(divided_up(fit.cores, fit.nodes), divided_up(Maybe{job.cores}, Maybe{job.nodes}));
        node_gib.add(fit.node_memory_gib, divided_up(job.memory_bytes, Maybe{gibibyte * job.nodes}));
        minutes.add(fit.minutes, divided_up(fit.time_limit_s, 60));
        has_one_shape = has_one_shape && fit.nodes == first.nodes && fit.gpus == first.gpus &&
                        (fit.gpus || job.gpus == jobs.front().gpus);
        all.cuts_idle_end |= fit.cuts_idle_end;
    }
    all.node_memory_gib = node_gib.value();
    all.minutes = minutes.value();
    // Slurm may derive memory from cores, and both from GPUs and nodes, so none of those is cut by itself.
    if (!has_one_shape || node_cores.is_lost() || node_gib.is_lost()) return all;
    all.nodes = first.nodes;
    all.gpus = first.gpus;
    if (const Maybe cores = node_cores.value(); cores && all.nodes) all.cores = *cores * *all.nodes;
    return all;
}

std::string each_of(const std::vector<KeptJob>& jobs) {
    return share_one_script(jobs) ? job_or_array(jobs.front()) : fmt::format("each of the {} jobs", jobs.size());
}

}  // namespace sluice
