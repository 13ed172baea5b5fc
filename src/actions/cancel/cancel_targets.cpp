#include "actions/cancel/cancel_targets.hpp"

#include <algorithm>

namespace sluice {

std::vector<CancelTarget> targets_among(const std::vector<KeptJob>& suspects) {
    std::vector<CancelTarget> targets;
    std::map<std::pair<std::string, std::int64_t>, std::size_t> places;
    for (const KeptJob& job : suspects) {
        const std::size_t place =
            job.is_component() ? places.try_emplace({job.cluster(), job.order.number}, targets.size()).first->second
                               : targets.size();
        if (place == targets.size()) targets.emplace_back();
        targets[place].parts.push_back(job);
    }
    for (CancelTarget& target : targets) {
        std::sort(target.parts.begin(), target.parts.end(), [](const KeptJob& a, const KeptJob& b) {
            return std::tie(a.order.index, a.start) < std::tie(b.order.index, b.start);
        });
        target.job = target.parts.front();
        for (std::size_t i = 1; i < target.parts.size(); ++i) target.job.gpus += target.parts[i].gpus;
    }
    return targets;
}

KnownComponents::KnownComponents(const JobNumbers& leaders, const ComponentSource& source) {
    if (leaders.empty()) return;
    source(leaders, [&](const Job& job) {
        if (job.id.kind != JobId::Kind::component) return;
        const auto wanted = leaders.find(job.cluster);
        if (wanted == leaders.end() || !wanted->second.contains(job.id.number)) return;
        is_open_[{wanted->first, job.id.number}][job.id.index] |= job.state.phase != Phase::ended;
    });
}

bool KnownComponents::are_all_in(const CancelTarget& target) const {
    if (!target.is_heterogeneous()) return true;
    const auto found = is_open_.find({target.job.cluster(), target.job.order.number});
    if (found == is_open_.end()) return false;
    const std::map<std::int64_t, bool>& components = found->second;
    // Accounting does not say how many there are, but there are at least two, numbered from 0.
    if (components.size() < 2 || components.rbegin()->first + 1 != std::ssize(components)) return false;
    return std::all_of(components.begin(), components.end(), [&](const auto& component) {
        const auto is_it = [&](const KeptJob& part) { return part.order.index == component.first; };
        return !component.second || std::any_of(target.parts.begin(), target.parts.end(), is_it);
    });
}

}  // namespace sluice
