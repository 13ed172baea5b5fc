// Integer sums in bins of time. Bins count from the job's start and their step only ever doubles, so the bins of a
// running job merge exactly into those that it has later.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace sluice {

// How two values of one bin are joined.
enum class BinRule : std::uint8_t {
    sum,    // weights and values add up
    peak,   // the greater of each stays
    latest  // the weight is a time, and the later one stays with its value
};

struct SumBin {
    std::int64_t weight = 0;  // 0 without a sample
    std::int64_t value = 0;
    std::int64_t work = 0;  // 1 if a sample showed work

    void add(const SumBin& other, BinRule rule);
    bool operator==(const SumBin&) const = default;
};

struct SumBins {
    std::int32_t step_s = 0;
    std::int32_t first = 0;  // the number of `bins[0]`
    std::vector<SumBin> bins;

    SumBin operator[](std::int64_t number) const {
        return number >= first && number - first < std::ssize(bins) ? bins[static_cast<std::size_t>(number - first)]
                                                                    : SumBin{};
    }
    void add(std::int64_t number, const SumBin& bin, BinRule rule);
    bool operator==(const SumBins&) const = default;
};

// One measure over a job's run, and over its last hours while it runs.
struct BinnedSums {
    SumBins whole;
    SumBins recent;

    bool operator==(const BinnedSums&) const = default;
};

// Where a job's bins lie.
class BinGrid {
public:
    // It has no bins, and adding to them does nothing.
    BinGrid() = default;
    BinGrid(std::int64_t start_s, std::int64_t end_s, bool is_running);

    std::int64_t start_ms() const { return start_ms_; }
    std::int64_t step_s() const { return step_s_; }
    bool has_recent() const { return first_recent_ != never; }
    std::int64_t first_recent() const { return first_recent_; }

    // `time_ms` lies within the run.
    std::int64_t next_edge_ms(std::int64_t time_ms) const;
    void add(BinnedSums& sums, std::int64_t time_ms, const SumBin& bin, BinRule rule) const;
    // `other` may be of the same job when it had run for less.
    void add(BinnedSums& sums, const BinnedSums& other, BinRule rule) const;

private:
    static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

    std::int64_t start_ms_ = 0;
    std::int64_t step_s_ = 0;
    std::int64_t first_recent_ = never;
};

}  // namespace sluice
