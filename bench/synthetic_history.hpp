// An invented accounting history in the 19 columns that JDS asks sacct for, with Jobstats summaries compressed as
// Jobstats compresses them. The same seed gives the same bytes, for a given zlib.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace sluice {

// A JS1 string with this JSON in it. `level` is zlib's.
std::string encode_summary(std::string_view json, int level = 9);

class SyntheticHistory {
public:
    static constexpr std::string_view header =
        "JobID|User|Cluster|Account|Partition|CPUTimeRAW|ElapsedRaw|TimelimitRaw|NNodes|NCPUS|AllocTRES|Submit|"
        "Eligible|Start|End|QOS|State|AdminComment|JobName\n";

    // The jobs are submitted over 90 days that end on 2026-03-10.
    SyntheticHistory(std::uint64_t seed, std::int64_t jobs);
    ~SyntheticHistory();

    // Appends the lines of the next submission. False once all jobs are written.
    bool append_next(std::string& text);

    // With the header.
    static std::string whole(std::uint64_t seed, std::int64_t jobs);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace sluice
