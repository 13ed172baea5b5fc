// Summaries that are not in the input: those in Jobstats' database, and those of running jobs from Prometheus.
// Rank 0 fetches them, and every host gets them with the plan.
#pragma once

#include <map>

#include "jobstats/summary_database.hpp"
#include "model/job.hpp"
#include "model/readings.hpp"

namespace sluice {

struct ExternalSummaries {
    std::map<JobKey, StoredSummary> stored;
    std::map<JobKey, OwnedSummary> running;

    // Null if there is none that is this attempt's.
    const StoredSummary* stored_for(const Job& job) const {
        const StoredSummary* summary = job.state.phase == Phase::ended ? find(stored, job) : nullptr;
        if (!summary || !is_summary_text(summary->text)) return nullptr;
        // The table has one row for each id. An attempt that may have been followed by another must show that it is the
        // one.
        const bool fits = summary->elapsed_s && std::abs(*summary->elapsed_s - job.elapsed_s.value_or(0)) <= 60;
        return !job.may_have_rerun() || fits ? summary : nullptr;
    }

    const OwnedSummary* running_for(const Job& job) const {
        return job.state.phase == Phase::running ? find(running, job) : nullptr;
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(stored, running);
    }

private:
    template <class T>
    static const T* find(const std::map<JobKey, T>& summaries, const Job& job) {
        if (summaries.empty() || !job.slurm_number()) return nullptr;
        for (auto entry = summaries.lower_bound({*job.slurm_number(), ""});
             entry != summaries.end() && entry->first.first == job.slurm_number(); ++entry) {
            if (entry->first.second == job.cluster) return &entry->second;
        }
        return nullptr;
    }
};

}  // namespace sluice
