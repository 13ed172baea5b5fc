#include "model/unmeasured.hpp"
#include <fmt/format.h>
#include <algorithm>
#include <numeric>
#include "base/text.hpp"

namespace sluice {
namespace {

// In the order of the enumeration.
constexpr std::array<UnmeasuredText, unmeasured_reasons> texts{{
    {"", "", "", false},
    {"no_data", "no source has a figure for it", "save the jobs with their steps, or give --telemetry", false},
    {"running", "accounting records use only when a step ends", "give --telemetry or a Prometheus server", false},
    {"no_gatherer", "Slurm gathered no usage", "set JobAcctGatherType=jobacct_gather/cgroup in slurm.conf", true},
    {"short_steps", "its steps ended before Slurm sampled them",
     "lower JobAcctGatherFrequency in slurm.conf, or give --telemetry", false},
    {"missing_steps", "the input lacks some of its steps",
     "start the dump earlier by the longest time limit, or add the earlier step archives", false},
    {"gpu_not_seen", "Slurm's gres/gpuutil cannot be shown to see work on its GPUs",
     "set AutoDetect=nvml in gres.conf; for MIG and AMD cards, give --telemetry", true},
    {"implausible", "its figure is more than its allocation can supply",
     "set ConstrainCores=yes in cgroup.conf, so that jobs keep to their cores", false},
    {"other_span", "its Jobstats summary covers another span of time", "give --telemetry, or save its steps", false},
    {"low_coverage", "samples cover too little of it",
     "keep the logger running, or raise telemetry-max-gap-seconds if it polls seldom", false},
    {"exporter_error", "an exporter reported an error", "read the exporter's log on that node", true},
    {"counter_reset", "a counter started again", "find out why the exporter or the job's cgroup restarted", false},
    {"unknown_gpu", "one of its GPUs has no figure",
     "log every GPU of the node; under MIG, use dcgm-exporter's engine activity", true},
    {"unattributed", "no sample can be shown to be its own",
     "label the samples with the job's id, or run sluice-gpu-log as the prolog", false},
    {"suspended", "it was suspended, and accounting does not say when", "", false},
    {"ambiguous_time", "it ran in the hour that repeats when clocks go back",
     "log in UTC, and save the jobs with SLURM_TIME_FORMAT=%s", false},
    {"clock", "the clock of a node's log disagrees with Slurm's", "name the log's zone in telemetry-zones", true},
    {"bad_log", "a node's telemetry cannot be read", "mend the file or the server that the message names", true},
    {"contradicted", "another signal shows work", "", false},
    {"unknown_threads", "it asked for one CPU, and what it got may be the threads of one core",
     "set threads-per-core in the configuration", false},
    {"runaway", "it is a runaway, shown as running far past its time limit",
     "run sacctmgr show runawayjobs, and let it fix them", true},
    {"misplaced", "it stands between another job and that job's steps, so it may be part of a name",
     "save the jobs as docs/accounting.md shows, and do not sort the lines", true},
    {"unknown_tasks", "MaxRSS is of one task, and the number of tasks is unknown",
     "save the jobs with NTasks or TRESUsageInTot", false},
}};

}  // namespace

const UnmeasuredText& text_of(Unmeasured reason) {
    return texts.at(static_cast<std::size_t>(reason));
}

void UnmeasuredCounts::merge(const UnmeasuredCounts& other) {
    for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i] += other.jobs[i];
}

std::vector<Unmeasured> UnmeasuredCounts::reasons() const {
    std::vector<Unmeasured> found;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        if (jobs[i] > 0) found.push_back(static_cast<Unmeasured>(i));
    }
    std::stable_sort(found.begin(), found.end(), [&](Unmeasured a, Unmeasured b) { return (*this)[a] > (*this)[b]; });
    return found;
}

std::int64_t UnmeasuredCounts::total() const {
    return std::accumulate(jobs.begin(), jobs.end(), std::int64_t{0});
}

std::string UnmeasuredCounts::describe() const {
    std::vector<std::string> parts;
    for (const Unmeasured reason : reasons())
        parts.push_back(fmt::format("{} {}", (*this)[reason], text_of(reason).word));
    return join(parts, ", ");
}

std::vector<std::string> unmeasured_words() {
    std::vector<std::string> words;
    for (std::size_t number = 1; number < unmeasured_reasons; ++number)
        words.emplace_back(text_of(static_cast<Unmeasured>(number)).word);
    return words;
}

}  // namespace sluice
