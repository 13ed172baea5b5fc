// The form that many alerts have: flag jobs one by one, add up each user's waste, and list the jobs of the users
// whose waste is large enough.
#pragma once

#include <algorithm>
#include <vector>

#include "alerts/kind.hpp"

namespace sluice {

inline bool is_running_on_gpus(const MeasuredJob& job) {
    const Job& record = job.record();
    return job.checks().that("it is running on GPUs",
                             record.state.name == "RUNNING" && record.gpus > 0 && record.start);
}

class JobListAlert : public Alert {
public:
    using Alert::Alert;
    // For a report that names only the first few of a user's jobs. The others are then kept only for letters.
    JobListAlert(const AlertSetup& setup, std::string_view key_of_ids_shown)
        : Alert{setup},
          keeps_all_{needs_letters()},
          first_{declare_top(keeps_all_ ? 0 : count_of_key(key_of_ids_shown) + 1)} {}

    std::vector<const GroupEntry*> finalists(const Groups& groups) const final {
        std::vector<const GroupEntry*> users = passing(groups, [&](const Group& user) { return user[count_] > 0; });
        std::erase_if(users, [&](const GroupEntry* user) {
            return !is_enough(waste_hours(user->second), checks_of(user->first));
        });
        return users;
    }

    void weigh(const Groups& groups, Letter& letter) const final {
        if (const auto user = groups.find(letter.user); user != groups.end())
            letter.wasted_hours = waste_hours(user->second);
    }

protected:
    virtual bool is_enough(double /*waste_hours*/, Checks /*checks*/) const { return true; }

    // `waste_s` is in core-seconds or GPU-seconds.
    void flag(const MeasuredJob& job, Fold& fold, double waste_s, const Figures& figures = {}) const {
        const GroupFeed user = fold.of_user(job);
        user.count(job);
        user.add(count_, 1);
        user.add(waste_ms_, round_even(1000 * waste_s));
        if (keeps_all_) return user.keep(jobs_, round_even(waste_s), job, figures);
        user.offer(first_, 0, job, figures);
    }

    double waste_hours(const Group& user) const { return ratio(user[waste_ms_], 3'600'000); }
    const std::vector<KeptJob>& jobs_of(const GroupEntry* user) const {
        return keeps_all_ ? user->second[jobs_] : user->second[first_];
    }
    std::int64_t job_count(const GroupEntry* user) const { return user->second.count(count_); }

    // The finalists, if letters are needed.
    std::vector<const GroupEntry*> addressees(const Groups& groups) const {
        return needs_letters() ? finalists(groups) : std::vector<const GroupEntry*>{};
    }

    // The finalists, by waste with the highest first.
    std::vector<const GroupEntry*> worst_first(const Groups& groups) const {
        std::set<const Group*> chosen;
        for (const GroupEntry* user : finalists(groups)) chosen.insert(&user->second);
        return ranked(
            groups, [&](const Group& user) { return chosen.contains(&user); }, waste_ms_);
    }

    // All the finalists' jobs, by user and then in sacct's order.
    std::vector<KeptJob> jobs_by_user(const Groups& groups) const {
        std::vector<KeptJob> jobs;
        for (const GroupEntry* user : finalists(groups))
            jobs.insert(jobs.end(), jobs_of(user).begin(), jobs_of(user).end());
        return jobs;
    }

    std::vector<KeptJob> jobs_in_order(const Groups& groups) const {
        std::vector<KeptJob> jobs = jobs_by_user(groups);
        std::sort(jobs.begin(), jobs.end(), is_earlier);
        return jobs;
    }

private:
    bool keeps_all_ = true;
    Top first_{};
    Sum count_ = declare_sum();
    Sum waste_ms_ = declare_sum();
    JobList jobs_ = declare_job_list();
};

}  // namespace sluice
