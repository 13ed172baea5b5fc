// Why a job's use of some resource is unknown, or known too poorly for anyone to be blamed.
//
// Stores keep a reason by its number, so a new one goes at the end. Its word is what `sluice jobs` prints.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

enum class Unmeasured : std::uint8_t {
    none,
    no_data,
    running,
    // Accounting
    no_gatherer,
    short_steps,
    missing_steps,
    gpu_not_seen,
    implausible,
    other_span,
    // Telemetry
    low_coverage,
    exporter_error,
    counter_reset,
    unknown_gpu,
    unattributed,
    suspended,
    ambiguous_time,
    clock,
    bad_log,
    contradicted,
    unknown_threads,
    // The record itself
    runaway,
    misplaced,
    // Stores keep these numbers, so new reasons go here.
    unknown_tasks,
};

constexpr std::size_t unmeasured_reasons = static_cast<std::size_t>(Unmeasured::unknown_tasks) + 1;

// One that a later version added reads as no_data.
constexpr Unmeasured reason_numbered(std::int64_t number) {
    if (number <= 0) return Unmeasured::none;
    return static_cast<std::size_t>(number) < unmeasured_reasons ? static_cast<Unmeasured>(number)
                                                                 : Unmeasured::no_data;
}

struct UnmeasuredText {
    std::string_view word;
    std::string_view cause;  // completes "the job is unmeasured because ..."
    std::string_view remedy;
    bool is_site_fault;  // an administrator can mend it, so `sluice doctor` objects
};

const UnmeasuredText& text_of(Unmeasured reason);
// Of the reasons from 1 on.
std::vector<std::string> unmeasured_words();

// Jobs by reason.
struct UnmeasuredCounts {
    std::array<std::int64_t, unmeasured_reasons> jobs{};

    std::int64_t operator[](Unmeasured reason) const { return jobs[static_cast<std::size_t>(reason)]; }
    void add(Unmeasured reason, std::int64_t count = 1) { jobs[static_cast<std::size_t>(reason)] += count; }
    void merge(const UnmeasuredCounts& other);

    // The reasons that have jobs, the commonest first.
    std::vector<Unmeasured> reasons() const;
    std::int64_t total() const;
    // "3 no_gatherer, 1 short_steps".
    std::string describe() const;

    template <class Archive>
    void serialize(Archive& archive) {
        for (std::int64_t& count : jobs) archive(count);
    }
};

}  // namespace sluice
