// What rank 0 fetches before the ranks can start: the files named, or else sacct's output; and the supplements.
#pragma once

#include <string>
#include <vector>

#include "accounting/sinfo.hpp"
#include "base/input_path.hpp"
#include "engine/input/external_summaries.hpp"
#include "engine/input/work_plan.hpp"
#include "engine/request.hpp"

namespace sluice {

// sacct says nothing about a name that it does not know.
void warn_of_unseen(const std::vector<std::string>& named, const std::set<std::string, std::less<>>& seen,
                    std::string_view kind, std::vector<std::string>& warnings);

// From Jobstats' database, if the site has one.
std::map<JobKey, StoredSummary> fetch_stored_summaries(const Request& request, Maybe since, const Tick& tick,
                                                       std::span<const std::int64_t> numbers = {});

class Sources {
public:
    Sources(const Request& request, InputResolver& resolver, Tick tick)
        : request_{request}, resolver_{resolver}, tick_{std::move(tick)} {}

    // With `has_telemetry`, jobs of all partitions are fetched, since they show which nodes were shared.
    AccountingInputs fetch_accounting(bool has_telemetry);
    void fetch_running_summaries(const WorkPlan& plan);
    // Empty unless the run is live and gets an answer from sinfo.
    ThreadsByCluster fetch_threads() const;

    ExternalSummaries external;
    std::string hidden_jobs;  // which jobs sacct keeps from this user; empty if none
    std::vector<std::string> warnings;
    std::vector<std::string> failures;  // the run goes on without that source, but does not end with status 0

private:
    AccountingInputs call_sacct(bool has_telemetry);
    AccountingInputs call_sacct_by_id();
    // Only of the jobs with `numbers`, if there are any.
    void fetch_stored(Maybe since, const std::vector<std::int64_t>& numbers);

    const Request& request_;
    InputResolver& resolver_;
    Tick tick_;
    std::vector<std::string> clusters_of_ids_;  // those on which `call_sacct_by_id` found jobs that ran
};

}  // namespace sluice
