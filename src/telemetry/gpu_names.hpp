// One name for each GPU of the logs: its index, also where some log calls it by its UUID; but its UUID where the logs
// give one number to two GPUs at once.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "telemetry/records.hpp"

namespace sluice {

class GpuNames {
public:
    void learn(const SeriesReport& series) {
        const SeriesKey& key = series.key;
        // MIG instances share their card's UUID.
        if (series.uuid.empty() || !parse_digits(key.gpu)) return;
        const auto [known, is_new] = indexes_.try_emplace({key.node, series.uuid}, key.gpu);
        if (known->second != key.gpu) known->second.clear();
        spans_[{key.node, key.gpu}]
            .try_emplace(series.uuid, series.sure_span())
            .first->second.widen(series.sure_span());
    }

    std::string of(const SeriesReport& series) const {
        const SeriesKey& key = series.key;
        if (!series.uuid.empty() && is_shared({key.node, key.gpu})) return series.uuid;
        const auto known = indexes_.find({key.node, gpu_key(key.gpu)});
        if (known == indexes_.end() || known->second.empty()) return key.gpu;
        return is_shared({key.node, known->second}) ? known->first.second : known->second;
    }

    // The names under which the logs of several nodes stand. On one node, minor numbers only reorder the GPUs.
    std::set<std::string> merged_nodes() const {
        std::map<std::string, std::int64_t> spare_numbers;
        for (const auto& [place, spans] : spans_) ++spare_numbers[place.first];
        for (const auto& [place, index] : indexes_) --spare_numbers[place.first];
        std::set<std::string> nodes;
        for (const auto& [place, spans] : spans_) {
            if (spare_numbers[place.first] < 0 && is_shared(place)) nodes.insert(place.first);
        }
        return nodes;
    }

private:
    using Place = std::pair<std::string, std::string>;  // a node, and a number or UUID

    // A card that takes another's place shares no time with it.
    bool is_shared(const Place& place) const {
        const auto found = spans_.find(place);
        if (found == spans_.end()) return false;
        for (auto one = found->second.begin(); one != found->second.end(); ++one) {
            for (auto other = std::next(one); other != found->second.end(); ++other) {
                const Interval both = one->second.within(other->second);
                if (both.from_ms <= both.until_ms) return true;
            }
        }
        return false;
    }

    std::map<Place, std::string> indexes_;                    // empty if a UUID had several
    std::map<Place, std::map<std::string, Interval>> spans_;  // of each number's UUIDs
};

}  // namespace sluice
