// Some of the input's records, as a bit for each record of the units that hold any.
#pragma once

#include <cstdint>
#include <vector>

#include "model/job.hpp"

namespace sluice {

class RecordSet {
public:
    void insert(RecordId record_id) {
        if (contains(record_id)) return;
        const std::size_t unit = record_id >> 32;
        if (unit >= by_unit_.size()) by_unit_.resize(unit + 1);
        std::vector<std::uint64_t>& words = by_unit_[unit];
        if (word_of(record_id) >= words.size()) words.resize(word_of(record_id) + 1);
        words[word_of(record_id)] |= bit_of(record_id);
        ++size_;
    }

    bool contains(RecordId record_id) const {
        const std::size_t unit = record_id >> 32;
        return unit < by_unit_.size() && word_of(record_id) < by_unit_[unit].size() &&
               (by_unit_[unit][word_of(record_id)] & bit_of(record_id)) != 0;
    }

    bool has_any_in(std::uint32_t unit) const { return unit < by_unit_.size() && !by_unit_[unit].empty(); }
    std::int64_t size() const { return size_; }

private:
    static std::size_t word_of(RecordId record_id) { return static_cast<std::uint32_t>(record_id) / 64; }
    static std::uint64_t bit_of(RecordId record_id) { return std::uint64_t{1} << (record_id % 64); }

    std::vector<std::vector<std::uint64_t>> by_unit_;
    std::int64_t size_ = 0;
};

}  // namespace sluice
