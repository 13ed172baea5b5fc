// What `sluice JOBID` and `sluice me` say of one job, or of several: an array's tasks, or the jobs of one name.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <algorithm>
#include "model/job_details.hpp"

namespace sluice {

// The one thing to say of a job. Of several that are true, it is the first.
enum class Cause : std::uint8_t {
    pending,
    running,
    out_of_memory,
    timeout,
    failed,
    node_failure,
    interrupted,
    cancelled,
    other_ending,
    idle_gpus,
    idle_start,
    idle_end,
    some_idle_gpus,
    starved_gpus,
    low_sm,
    stalled,
    low_gpu,
    no_cpu,
    idle_nodes,
    one_core,
    low_cpu,
    tight_memory,
    excess_memory,
    excess_time,
    too_short,
    unmeasured,
    none,
};

struct CauseText {
    std::string_view word;    // for programs
    std::string_view phrase;  // completes "3 tasks ..." and "1 task ..." alike
};

const CauseText& text_of(Cause cause);

Cause cause_for(Diagnosis::Kind kind);

constexpr bool is_problem(Cause cause) {
    return cause >= Cause::out_of_memory && cause <= Cause::excess_time;
}

// One attempt. A measure is unknown here unless it is evidence.
struct ReviewedJob {
    Row row;
    JobDetails details;

    Phase phase() const { return static_cast<Phase>(row[col::phase].value_or(0)); }
    JobId::Kind kind() const { return static_cast<JobId::Kind>(row[col::job_kind].value_or(0)); }
    std::string_view state() const { return row.text(col::state); }
    Maybe slurm_number() const;
    bool has_started() const;
    // From Eligible, or from Submit if the input lacks that.
    Maybe wait_s() const;
    Maybe cpu_ppm() const;
    Maybe memory_used_bytes() const;
    // Of the node that came nearest to its limit, or else of all together.
    Maybe fullest_memory_ppm() const;
    Maybe gpu_ppm() const;
    // Of a job that lacks its main measure.
    Unmeasured unmeasured_reason() const { return std::max(row.reason(col::unmeasured_reason), Unmeasured::no_data); }
    bool gpu_is_upper_bound() const { return row.source(col::gpu_source) == Source::accounting; }
};

// The tasks that an id such as "45_[4-20:2,31%2]" stands for, or else 1. Of a list that was cut short, those that are
// there.
std::int64_t tasks_in_range(std::string_view id);

// Unknown if either is, or if the whole is 0.
Maybe ppm_of(Maybe part, Maybe whole);

struct JobReview {
    ReviewedJob job;
    std::int64_t earlier_runs = 0;  // or other jobs that had the same id
    Cause cause = Cause::none;
    std::string sentence = {};
    std::vector<std::string> sbatch = {};
    bool doubles = false;  // its request is twice what ran out
    LiveUse live = {};
};

enum class GroupMeasure : std::uint8_t { wait, time, cpu, memory, gpu, gpu_memory };
constexpr std::array all_measures{GroupMeasure::wait,   GroupMeasure::time, GroupMeasure::cpu,
                                  GroupMeasure::memory, GroupMeasure::gpu,  GroupMeasure::gpu_memory};

// Over the jobs that have the measure, in seconds, bytes or parts per million.
struct Distribution {
    std::int64_t jobs = 0;
    std::int64_t least = 0;
    double median = 0;
    double p95 = 0;
    std::int64_t greatest = 0;
};

// The jobs of a group that have something in common.
struct JobSample {
    std::int64_t count = 0;
    std::vector<std::string> ids = {};  // of the first few
};

// The jobs of a group that have one diagnosis.
struct DiagnosedJobs {
    std::int64_t count = 0;
    std::int64_t gpu_s = 0;
    std::string first_id = {};
};

// A job whose measure is far from the median.
struct Outlier {
    GroupMeasure measure;
    std::string id;
    std::int64_t value;
};

struct GroupReview {
    Maybe array;  // its number; unknown for the jobs of one name
    std::string cluster, name, user;
    std::int64_t jobs = 0;
    bool may_have_more = false;  // sacct cut a list of tasks short
    std::int64_t earlier_runs = 0;
    std::map<std::string, std::int64_t, std::less<>> states;
    std::map<Cause, JobSample> causes;
    std::map<Diagnosis::Kind, DiagnosedJobs> diagnoses;  // a job may have several
    // The most that any of them had.
    Maybe cores, gpus, memory_bytes, time_limit_s;
    std::array<Distribution, all_measures.size()> measures;
    bool gpu_is_upper_bound = false;
    std::vector<Outlier> outliers;

    Cause cause = Cause::none;
    std::string sentence;
    std::vector<std::string> sbatch;
    bool doubles = false;

    const Distribution& operator[](GroupMeasure measure) const {
        return measures.at(static_cast<std::size_t>(measure));
    }
    std::int64_t count_with(Cause wanted) const { return causes.contains(wanted) ? causes.at(wanted).count : 0; }
    // Whether jobs with that cause stand out from the rest.
    bool is_odd(Cause each) const { return is_problem(each) && 2 * count_with(each) <= jobs; }
};

using Review = std::variant<JobReview, GroupReview>;

}  // namespace sluice
