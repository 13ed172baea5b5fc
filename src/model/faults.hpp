// Records that could not be used: all are counted, and the first few are kept with their place and reason.
// Which ones are kept does not depend on how the work was split.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/error.hpp"

namespace sluice {

struct Fault {
    std::string file;
    std::uint64_t offset = 0;  // in the decompressed content
    std::string reason;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(file, offset, reason);
    }
};

// For a file whose every record is bad, which is the wrong file or has the wrong --fields.
[[noreturn]] inline void fail_unreadable(const Fault& first) {
    fail("{}: no record can be read; at byte {}, {}", first.file, first.offset, first.reason);
}

[[noreturn]] inline void fail_on_bad_record(const Fault& fault) {
    fail("{}, byte {}: {}; mend the input, or leave out --fail-on-bad-records", fault.file, fault.offset, fault.reason);
}

class Faults {
public:
    static constexpr std::size_t most_kept = 100;

    std::int64_t count() const { return count_; }
    const std::vector<Fault>& first() const { return first_; }

    void add(std::string_view file, std::uint64_t offset, std::string_view reason) {
        ++count_;
        keep(file, offset, reason);
    }

    void merge(const Faults& other) {
        count_ += other.count_;
        for (const Fault& fault : other.first_) keep(fault.file, fault.offset, fault.reason);
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(count_, first_);
    }

private:
    void keep(std::string_view file, std::uint64_t offset, std::string_view reason) {
        using Place = std::tuple<std::string_view, std::uint64_t, std::string_view>;
        const auto place = std::partition_point(first_.begin(), first_.end(), [&](const Fault& kept) {
            return Place{kept.file, kept.offset, kept.reason} <= Place{file, offset, reason};
        });
        if (place == first_.end() && first_.size() == most_kept) return;
        first_.insert(place, {std::string{file}, offset, std::string{reason}});
        if (first_.size() > most_kept) first_.pop_back();
    }

    std::int64_t count_ = 0;
    std::vector<Fault> first_;
};

}  // namespace sluice
