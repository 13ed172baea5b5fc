// Whether sacct hides other users' jobs from the caller, as it does without a word under PrivateData=jobs. The jobs
// cannot tell: one user may have run them all, and a coordinator sees some of the others. So slurmdbd is asked.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/file.hpp"
#include "model/job.hpp"

namespace sluice {

class JobVisibility {
public:
    // Calls sacctmgr at most twice, and for root not at all.
    JobVisibility(std::int64_t timeout_s, const Tick& tick);

    // Each job that sacct gave.
    void add(const Job& job);

    bool hides_jobs() const;
    // For when it does: what is hidden, and what to do.
    std::string description() const;
    std::string remedy() const;
    // Why slurmdbd could not be asked; empty if it answered.
    const std::string& problem() const { return problem_; }

private:
    enum class Right : std::uint8_t { unknown, own_jobs, own_accounts, all_jobs };

    Right ask(std::int64_t timeout_s, const Tick& tick) const;

    std::string user_;
    Right right_ = Right::unknown;
    std::string problem_;
    bool saw_own_job_ = false;
    bool saw_others_job_ = false;
};

}  // namespace sluice
