#include "actions/mail/joint_request.hpp"

#include <algorithm>
#include <functional>

#include "alerts/per_gpu_limit.hpp"
#include "model/quantities.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

const SuggestedRequest& own_fit(const KeptJob& job) {
    return job.fit.front();
}

// Unknown if any job's is.
Maybe most_needed(const JobRefs& jobs, const std::function<Maybe(const KeptJob&)>& need) {
    Maybe most;
    for (const KeptJob* job : jobs) {
        if (!need(*job)) return std::nullopt;
        keep_max(most, need(*job));
    }
    return most;
}

Maybe most_needed(const JobRefs& jobs, Maybe SuggestedRequest::*part) {
    return most_needed(jobs, [&](const KeptJob& job) { return own_fit(job).*part; });
}

bool has_topic(const LikeJobs& group, Remark::Topic topic) {
    return std::ranges::any_of(group.faults,
                               [&](const LikeJobs::Fault& fault) { return fault.remark->topic == topic; });
}

Maybe packed_nodes(const LikeJobs& group) {
    for (const LikeJobs::Fault& fault : group.faults) {
        if (fault.remark->least_nodes && fault.jobs.size() == group.jobs.size())
            return round_even(most_over(fault.jobs, fault.remark->least_nodes));
    }
    return std::nullopt;
}

PerGpuLimit limits_of(const LikeJobs& group) {
    PerGpuLimit limit;
    for (const LikeJobs::Fault& fault : group.faults) {
        const std::optional<double>& own = fault.remark->most_per_gpu;
        std::optional<double>& lowest = fault.remark->topic == Remark::Topic::cores ? limit.cores : limit.memory_gib;
        if (own && (!lowest || *own < *lowest)) lowest = own;
    }
    return limit;
}

// The most that any of the jobs needed of nodes, cores, GPUs and memory.
SuggestedRequest largest_need(const LikeJobs& group) {
    const JobRefs& jobs = group.jobs;
    const Maybe node_cores =
        most_needed(jobs, [](const KeptJob& job) { return divided_up(own_fit(job).cores, own_fit(job).nodes); });
    SuggestedRequest need;
    need.nodes = most_needed(jobs, &SuggestedRequest::nodes);
    if (need.nodes && node_cores) need.cores = *need.nodes * *node_cores;
    if (jobs.front()->gpus > 0) need.gpus = most_needed(jobs, &SuggestedRequest::gpus);
    need.node_memory_gib = most_needed(jobs, &SuggestedRequest::node_memory_gib);
    keep_within(limits_of(group), *jobs.front(), need);
    return need;
}

// Slurm may derive memory from cores, and both from GPUs, so a request that cuts one of them names them all.
SuggestedRequest smaller_request(const LikeJobs& group) {
    const JobRefs& jobs = group.jobs;
    const KeptJob& had = *jobs.front();
    const Maybe had_cores = divided_up(Maybe{had.cores}, Maybe{had.nodes});
    const Maybe had_gib =
        most_needed(jobs, [](const KeptJob& job) { return divided_up(job.memory_bytes, Maybe{gibibyte * job.nodes}); });
    const SuggestedRequest largest = largest_need(group);
    const Maybe nodes = largest.nodes;
    const Maybe cores = divided_up(largest.cores, nodes);
    const Maybe gpus = largest.gpus;
    const Maybe gib = largest.node_memory_gib;
    // A smaller cut than a tenth is not worth a change to the script.
    const auto is_less = [](Maybe need, Maybe before) { return need && before && 10 * *need <= 9 * *before; };
    const bool cuts_gpus = has_topic(group, Remark::Topic::gpus) && is_less(gpus, had.gpus);
    const bool cuts_cores =
        has_topic(group, Remark::Topic::cores) && (is_less(cores, had_cores) || is_less(nodes, had.nodes));
    SuggestedRequest request;
    if (nodes && had_cores && (cuts_gpus || cuts_cores)) {
        request.nodes = nodes;
        request.cores = *nodes * cores.value_or(*had_cores);
        request.gpus = gpus;
        request.node_memory_gib = gib ? gib : had_gib;
    } else if (has_topic(group, Remark::Topic::memory) && is_less(gib, had_gib)) {
        request.node_memory_gib = gib;
    }
    return request;
}

}  // namespace

std::vector<std::string> joint_request(const LikeJobs& group) {
    const JobRefs& jobs = group.jobs;
    SuggestedRequest request = smaller_request(group);
    // The figures for each node would not hold for a user who goes on to use fewer nodes.
    if (has_topic(group, Remark::Topic::nodes) && !(request.nodes && request.nodes < jobs.front()->nodes)) request = {};
    if (const Maybe nodes = packed_nodes(group); nodes && !request.nodes) {
        request.nodes = nodes;
        if (jobs.front()->gpus > 0) request.gpus = jobs.front()->gpus;
    }
    const Maybe minutes = most_needed(jobs, &SuggestedRequest::minutes);
    const Maybe had_minutes = divided_up(most_needed(jobs, &SuggestedRequest::time_limit_s), 60);
    request.cuts_idle_end = std::ranges::any_of(jobs, [](const KeptJob* job) { return own_fit(*job).cuts_idle_end; });
    if (has_topic(group, Remark::Topic::time) && minutes < had_minutes) request.minutes = minutes;
    std::vector<std::string> lines = request.sbatch_lines();
    for (std::string& line : lines) {
        if (line.starts_with("#SBATCH --mem=")) line += "    # in place of any --mem-per-cpu or --mem-per-gpu";
        if (line.starts_with("#SBATCH --gpus=")) line += "    # in place of any --gres or --gpus-per-node";
    }
    return lines;
}

}  // namespace sluice
