// The form that many alerts have: flag jobs one by one, add up each user's waste, and list the jobs of the users
// whose waste is large enough.
#pragma once

#include <algorithm>
#include <vector>

#include "alerts/kind.hpp"

namespace sluice {

class JobListAlert : public Alert {
public:
    explicit JobListAlert(const AlertSetup& setup, Jobs jobs = Jobs::started) : Alert{setup, {col::user}, jobs} {}

    GroupList finalists(const GroupList& groups) const final {
        return passing(groups, [&](const Group& user) {
            return user[count_] > 0 && is_enough(waste_hours(user), checks_of(user.key()));
        });
    }

    void weigh(const GroupList& groups, Letter& letter) const final {
        const auto user = std::partition_point(groups.begin(), groups.end(),
                                               [&](const Group& each) { return each.key() < letter.user; });
        if (user == groups.end() || user->key() != letter.user) return;
        letter.wasted_hours = waste_hours(*user);
        if (Remark own = remark(); needs_remarks() && own.fact) {
            add_jobs(own, jobs_of(*user));
            letter.remark = std::move(own);
        }
    }

protected:
    // Without its jobs.
    virtual Remark remark() const { return {}; }
    virtual bool is_enough(double /*waste_hours*/, Checks /*checks*/) const { return true; }

    // Flags the jobs that have passed. `waste_s` is in core-seconds or GPU-seconds. If the report names only a user's
    // first `shown` jobs, the others are kept only for letters.
    void flag(const Expr& waste_s, std::vector<Expr> figures, std::size_t shown = all) {
        counts_in_group();
        count_ = sum(1);
        waste_ms_ = sum(rounded(1000 * waste_s));
        const bool is_study = context().is_study && !options().keeps_running_jobs;
        if (!is_study && (needs_letters() || shown == all)) {
            all_ = list({rounded(waste_s), std::move(figures)});
        } else {
            // One more tells that there are more.
            first_ = top((is_study ? 1 : shown) + 1, {0, std::move(figures)});
        }
    }

    double waste_hours(const Group& user) const { return ratio(user[waste_ms_], 3'600'000); }
    const std::vector<KeptJob>& jobs_of(const Group& user) const { return all_ ? user[*all_] : user[first_]; }
    std::int64_t job_count(const Group& user) const { return user.count(count_); }

    // The finalists, if letters are needed.
    GroupList addressees(const GroupList& groups) const { return needs_letters() ? finalists(groups) : GroupList{}; }
    // The finalists, by waste with the highest first.
    GroupList worst_first(const GroupList& groups) const { return ranked(finalists(groups), waste_ms_); }

    // All the finalists' jobs, by user and then in sacct's order.
    std::vector<KeptJob> jobs_by_user(const GroupList& groups) const {
        std::vector<KeptJob> jobs;
        for (const Group& user : finalists(groups)) jobs.insert(jobs.end(), jobs_of(user).begin(), jobs_of(user).end());
        return jobs;
    }

    std::vector<KeptJob> jobs_in_order(const GroupList& groups) const {
        std::vector<KeptJob> jobs = jobs_by_user(groups);
        std::sort(jobs.begin(), jobs.end(), is_earlier);
        return jobs;
    }

private:
    Sum count_;
    Sum waste_ms_;
    std::optional<JobList> all_;
    Top first_;
};

}  // namespace sluice
