#include "app/init/tuning.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>
#include "alerts/shape_check.hpp"

namespace sluice {
namespace {

constexpr std::int64_t handful = 5;

std::string trial_name(std::size_t place, std::size_t step) {
    return fmt::format("{}/{}", place, step);
}

}  // namespace

std::vector<AlertSection> Tuning::trials() const {
    std::vector<AlertSection> all;
    for (std::size_t place = 0; place < sections_.size(); ++place) {
        for (std::size_t step = 0; step < threshold_steps.size() && sections_[place].lack.empty(); ++step) {
            std::ranges::move(split_by_named_clusters(sections_[place].at_step(step, trial_name(place, step))),
                              std::back_inserter(all));
        }
        DraftSection checked = sections_[place];
        if (!std::exchange(checked.trusts_shape, false) || !checked.lack.empty()) continue;
        std::ranges::move(split_by_named_clusters(checked.at_step(0, fmt::to_string(place))), std::back_inserter(all));
    }
    return all;
}

void Tuning::add_week(const std::vector<Finding>& findings, std::int64_t jobs) {
    if (jobs == 0) return;
    ++weeks_;
    for (const Finding& finding : findings) {
        for (const Letter& letter : finding.letters) by_trial_[finding.section].emplace(weeks_, letter.user);
        const auto objects = [](const std::string& note) { return note.starts_with(wrong_shape_note); };
        if (std::ranges::any_of(finding.notes, objects)) contradicted_.insert(finding.section);
    }
}

const Tuning::Mailed& Tuning::mailed_at(std::size_t place, std::size_t step) {
    return by_trial_[trial_name(place, step)];
}

std::int64_t Tuning::mailed_in_all() {
    Mailed all;
    for (std::size_t place = 0; place < sections_.size(); ++place) {
        const Mailed& own = mailed_at(place, sections_[place].step);
        all.insert(own.begin(), own.end());
    }
    return std::ssize(all);
}

bool Tuning::raise_one() {
    // Among equals the lowest step goes first, so that the greatest waste is the last to go unmailed.
    std::vector<std::tuple<std::int64_t, std::size_t, std::size_t>> candidates;
    for (std::size_t place = 0; place < sections_.size(); ++place) {
        const std::size_t step = sections_[place].step;
        const std::int64_t mailed = std::ssize(mailed_at(place, step));
        if (mailed > 0 && step + 1 < threshold_steps.size())
            candidates.emplace_back(-((mailed + weeks_ - 1) / weeks_), step, place);
    }
    std::ranges::sort(candidates);
    for (const auto& [weekly, step, place] : candidates) {
        ++sections_[place].step;
        if (mailed_in_all() > 0) return true;
        --sections_[place].step;
    }
    return false;
}

void Tuning::choose() {
    for (std::size_t place = 0; place < sections_.size(); ++place) {
        if (!sections_[place].lack.empty()) continue;
        sections_[place].step = 0;
        sections_[place].trusts_shape = contradicted_.contains(fmt::to_string(place));
    }
    while (mailed_in_all() > handful * weeks_) {
        if (!raise_one()) return;
    }
}

}  // namespace sluice
