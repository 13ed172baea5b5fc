// Whose a sample is. It belongs to a job if it lies in [Start, End) and carries the job's id, or carries no other's
// while a prolog log gives the job its GPU or the job held all of the node's GPUs. A reader of one file can only see
// that no other GPU job was on the node; the job's host rank, which learns how many GPUs each of its nodes has, settles
// the rest.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "telemetry/records.hpp"
#include "telemetry/reduce/job_groups.hpp"

namespace sluice {

// The jobs that a sample belongs to, and the time for which they stay the same.
struct Owners {
    const JobInterval* by_label = nullptr;
    const JobInterval* by_node = nullptr;
    std::int64_t from_ms = no_time;
    std::int64_t until_ms = std::numeric_limits<std::int64_t>::max();
};

// A sample's job label, looked up once for all the samples that carry it.
struct LabelMatch {
    std::uint64_t label_hash = 0;  // 0 without a label
    std::vector<const JobInterval*> jobs;
    bool is_number = false;

    // False if the label is another job's, known or not. An array's task without JobIDRaw may have any number.
    bool admits(const JobInterval& job) const {
        if (jobs.empty()) return label_hash == 0 || (is_number && job.raw_id < 0);
        return std::find(jobs.begin(), jobs.end(), &job) != jobs.end();
    }
    // The job whose run holds the time, if there is just one. `owners` is narrowed to where that stays so.
    const JobInterval* holder_at(std::int64_t time_ms, Owners& owners) const;
};

// Of some jobs, those that overlap none of the others.
class Timeline {
public:
    Timeline() = default;
    explicit Timeline(std::vector<const JobInterval*> jobs);

    const JobInterval* holder_at(std::int64_t time_ms, Owners& owners) const;

private:
    std::vector<const JobInterval*> by_start_;
};

std::uint64_t hash_of_sluid(std::string_view sluid);

class NodeJobs {
public:
    explicit NodeJobs(const std::vector<JobGroups::Group>& groups);

    const Timeline& sole_gpu_jobs() const { return sole_gpu_jobs_; }
    const JobInterval* sole_job_at(std::int64_t time_ms) const;
    const std::vector<const JobInterval*>& gpu_jobs() const { return gpu_jobs_; }
    void describe(SeriesReport& report) const;

private:
    std::vector<const JobInterval*> gpu_jobs_;
    Timeline sole_gpu_jobs_;
    Timeline sole_jobs_;
    std::int64_t most_gpus_ = 0;
    bool has_clusters_ = false;
};

class Attribution {
public:
    // `jobs` must outlive this.
    explicit Attribution(const JobsByNode& jobs, const PrologAllocations& allocations = {});

    // Worked out when first asked for, and shared by the nodes that have the same jobs. It lasts until `forget_nodes`.
    const NodeJobs& on(std::string_view node) const;
    // Those whose nodes are unknown.
    const NodeJobs& anywhere() const { return anywhere_; }
    // Between files, so that memory follows the nodes of one file and not those of all.
    void forget_nodes();
    LabelMatch match_label(std::string_view node, std::string_view label) const;
    // The jobs that a prolog log gives this GPU to. Where both have a UUID that decides, since an exporter's number may
    // be the minor number and not the index.
    const Timeline& granted(const std::string& node, std::string_view gpu, std::string_view uuid) const;
    // If the last job that got this GPU before `time_s` is not in accounting: its end, or else that time.
    Maybe unknown_job_until(const std::string& node, std::string_view gpu, std::int64_t time_s) const;

private:
    // One of the forms in which a label can name a job.
    struct Name {
        std::pair<std::int64_t, std::int64_t> id;
        const JobInterval* job;
        JobGroups::Group group;
    };

    void add_names(const JobInterval& job, JobGroups::Group group);
    const JobInterval* attempt_of(std::string_view node, const PrologAllocation& grant) const;

    JobGroups groups_;
    std::vector<Name> names_;  // by id
    mutable std::map<std::vector<JobGroups::Group>, NodeJobs> by_groups_;
    mutable std::map<std::string, const NodeJobs*, std::less<>> by_node_;
    // Each attempt with whether its grant has UUIDs.
    std::map<std::pair<std::string, std::string>, std::vector<std::pair<const JobInterval*, bool>>> granted_;
    // By time and job: when each grant ended, unless accounting knows its attempt.
    std::map<std::pair<std::string, std::string>, std::map<std::pair<std::int64_t, std::int64_t>, Maybe>> grant_ends_;
    mutable std::map<std::array<std::string, 3>, Timeline> timelines_;  // by node, GPU and UUID, once asked for
    NodeJobs anywhere_;
};

}  // namespace sluice
