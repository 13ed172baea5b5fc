// Chooses the sections' thresholds by whom each step of them would have mailed in the past weeks.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "app/init/draft.hpp"

namespace sluice {

class Tuning {
public:
    explicit Tuning(std::vector<DraftSection>& sections) : sections_{sections} {}

    // Every section that is enabled, at every step, and once with its node shape checked.
    std::vector<AlertSection> trials() const;
    void add_week(const std::vector<Finding>& findings, std::int64_t jobs);
    // Starts from the lowest steps, and raises the section that mails most until a handful of users a week is left.
    void choose();

    std::int64_t weeks_with_jobs() const { return weeks_; }

private:
    using Mailed = std::set<std::pair<std::int64_t, std::string>>;  // week and user

    const Mailed& mailed_at(std::size_t place, std::size_t step);
    std::int64_t mailed_in_all();
    // False if every further step would leave nobody.
    bool raise_one();

    std::vector<DraftSection>& sections_;
    std::map<std::string, Mailed> by_trial_;
    std::set<std::string> contradicted_;
    std::int64_t weeks_ = 0;
};

}  // namespace sluice
