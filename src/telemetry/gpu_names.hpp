// One name for a GPU that some logs call by its UUID and others by its index, where a log gives both.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "telemetry/records.hpp"

namespace sluice {

class GpuNames {
public:
    void learn(const SeriesKey& key, const std::string& uuid) {
        // MIG instances share their card's UUID.
        if (uuid.empty() || !parse_digits(key.gpu)) return;
        const auto [known, is_new] = indexes_.try_emplace({key.node, uuid}, key.gpu);
        if (known->second != key.gpu) known->second.clear();
    }

    std::string of(const SeriesKey& key) const {
        const auto known = indexes_.find({key.node, gpu_key(key.gpu)});
        return known == indexes_.end() || known->second.empty() ? key.gpu : known->second;
    }

private:
    std::map<std::pair<std::string, std::string>, std::string> indexes_;  // empty if a UUID had several
};

}  // namespace sluice
