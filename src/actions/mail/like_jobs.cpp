#include "actions/mail/like_jobs.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <functional>
#include <iterator>
#include "actions/mail/joint_request.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

using FaultList = std::vector<LikeJobs::Fault>;
using JobSize = std::array<std::int64_t, 3>;

constexpr UnusedHours cpu_hours_for_one{20, 1, 0.125};

JobSize size_of(const KeptJob& job) {
    return {job.nodes, job.cores, job.gpus};
}

// A job that was requeued has several attempts.
auto attempt_of(const KeptJob& job) {
    return std::tie(job.order, job.id, job.start);
}

struct ByAttempt {
    bool operator()(const KeptJob* a, const KeptJob* b) const { return attempt_of(*a) < attempt_of(*b); }
};

std::array<std::string, 4> likeness_of(const KeptJob& job) {
    std::string stem = job.name;
    std::erase_if(stem, is_digit);
    return {job.cluster(), job.account, job.partition, stem};
}

// The remarks keep their order within each part.
template <class KeyOf>
std::vector<FaultList> split_by(const FaultList& faults, KeyOf key_of) {
    std::map<decltype(key_of(KeptJob{})), FaultList> by_key;
    for (const LikeJobs::Fault& fault : faults) {
        for (const KeptJob* job : fault.jobs) {
            FaultList& own = by_key[key_of(*job)];
            if (own.empty() || own.back().remark != fault.remark) own.push_back({fault.remark, {}});
            own.back().jobs.push_back(job);
        }
    }
    std::vector<FaultList> parts;
    parts.reserve(by_key.size());
    for (auto& [key, part] : by_key) parts.push_back(std::move(part));
    return parts;
}

bool is_at_fault(const LikeJobs::Fault& fault, const std::set<const Remark*>& always) {
    return always.contains(fault.remark) || fault.remark->applies(fault.jobs);
}

// Of two alerts' figures for the same attempt and topic, the larger includes the smaller.
LikeJobs joined(const FaultList& faults, const std::set<const Remark*>& always) {
    LikeJobs group;
    std::set<const KeptJob*, ByAttempt> attempts;
    std::map<Remark::Topic, std::map<const KeptJob*, double, ByAttempt>> counted;
    for (LikeJobs::Fault fault : faults) {
        const Remark& remark = *fault.remark;
        attempts.insert(fault.jobs.begin(), fault.jobs.end());
        if (!is_at_fault(fault, always)) continue;
        double more_hours = 0;
        bool has_more_jobs = false;
        for (const KeptJob* job : fault.jobs) {
            const auto [entry, is_new] = counted[remark.topic].try_emplace(job, 0);
            has_more_jobs |= is_new;
            const double more = std::max(0.0, remark.hours(*job) - entry->second);
            more_hours += more;
            entry->second += more;
        }
        const auto topic = static_cast<std::size_t>(remark.topic);
        const bool is_resource = topic < group.unused.size();
        const double cpu_hours = is_resource ? cpu_hours_for_one.at(topic) : 1;
        const double hours = sum_over(fault.jobs, remark.hours);
        if (is_resource) group.unused.at(topic) += more_hours;
        // Hours that a more exact remark has claimed do not count again.
        fault.weight = cpu_hours * more_hours;
        if (has_more_jobs || more_hours > hours / 4) group.faults.push_back(std::move(fault));
    }
    group.jobs.assign(attempts.begin(), attempts.end());
    const bool ran_out = group.count_in_state("OUT_OF_MEMORY") > 0;
    for (LikeJobs::Fault& fault : group.faults) {
        // Less memory is not the change to lead with for jobs of which one had too little.
        if (ran_out && fault.remark->topic == Remark::Topic::memory) fault.weight = 0;
        group.weight = std::max(group.weight, fault.weight);
    }
    std::ranges::stable_sort(group.faults, std::greater{}, &LikeJobs::Fault::weight);
    if (group.has_one_size()) group.sbatch = joint_request(group);
    return group;
}

// A size stays apart only if that gives it a request.
std::vector<LikeJobs> groups_among(const FaultList& alike, const std::set<const Remark*>& always) {
    std::vector<LikeJobs> groups;
    FaultList rest;
    for (const LikeJobs::Fault& fault : alike) rest.push_back({fault.remark, {}});
    for (const FaultList& part : split_by(alike, size_of)) {
        LikeJobs group = joined(part, always);
        if (group.faults.empty()) continue;
        if (!group.sbatch.empty()) {
            groups.push_back(std::move(group));
            continue;
        }
        for (const LikeJobs::Fault& fault : part) {
            if (!is_at_fault(fault, always)) continue;
            JobRefs& jobs = std::ranges::find(rest, fault.remark, &LikeJobs::Fault::remark)->jobs;
            jobs.insert(jobs.end(), fault.jobs.begin(), fault.jobs.end());
        }
    }
    std::erase_if(rest, [](const LikeJobs::Fault& fault) { return fault.jobs.empty(); });
    std::set<const Remark*> judged;
    for (const LikeJobs::Fault& fault : rest) judged.insert(fault.remark);
    if (!rest.empty()) groups.push_back(joined(rest, judged));
    return groups;
}

}  // namespace

double weight_of(const UnusedHours& hours) {
    double weight = 0;
    for (std::size_t i = 0; i < hours.size(); ++i) weight += hours.at(i) * cpu_hours_for_one.at(i);
    return weight;
}

bool LikeJobs::has_one_size() const {
    return std::ranges::all_of(jobs, [&](const KeptJob* job) { return size_of(*job) == size_of(*jobs.front()); });
}

std::vector<LikeJobs> group_like_jobs(std::vector<const Remark*> remarks) {
    std::ranges::stable_sort(remarks, {}, &Remark::vagueness);
    FaultList all;
    for (const Remark* remark : remarks) {
        all.push_back({remark, {}});
        for (const KeptJob& job : remark->jobs) all.back().jobs.push_back(&job);
    }
    const std::vector<FaultList> by_likeness = split_by(all, likeness_of);
    // An alert that flags the user's jobs as a whole appears in the letter even if no single group meets its test.
    std::set<const Remark*> always{remarks.begin(), remarks.end()};
    for (const FaultList& alike : by_likeness) {
        for (const FaultList& part : split_by(alike, size_of)) {
            for (const LikeJobs::Fault& fault : part) {
                if (fault.remark->applies(fault.jobs)) always.erase(fault.remark);
            }
        }
    }
    std::vector<LikeJobs> groups;
    for (const FaultList& alike : by_likeness)
        std::ranges::move(groups_among(alike, always), std::back_inserter(groups));
    std::ranges::stable_sort(groups, std::greater{}, [](const LikeJobs& group) {
        return std::pair{group.weight, group.jobs.size()};
    });
    return groups;
}

}  // namespace sluice
