// Reads a dump and judges its jobs.
#pragma once

#include "accounting/dump_survey.hpp"
#include "accounting/forms.hpp"
#include "fuzz/judging.hpp"
#include "fuzz/target.hpp"

namespace sluice {

// Gives the number of jobs, or nothing if the dump turned out to need other layouts. Those must then hold.
inline Maybe judge_dump(const File& file, const Layout& layout) {
    static Judge judge;
    const auto scan = [&](const Layout& each) {
        return scan_jobs({file, each, new_york()}, {}, ignore_tick, std::ref(judge));
    };
    const ScanResult whole = scan(layout);
    if (!whole.refutes(layout)) return whole.jobs;
    for (const DumpPart& part : survey_dump(file, layout, {}, ignore_tick))
        require(!scan(part.layout).refutes(part.layout));
    return std::nullopt;
}

// Where ranks can share the file, two that meet at `middle` must find the `jobs` that one does.
inline void require_same_in_halves(const File& file, const Layout& layout, std::uint64_t middle, std::int64_t jobs) {
    if (!has_ranges(file, layout)) return;
    const auto scan = [&](ByteRange range) {
        return scan_jobs({file, layout, new_york()}, range, ignore_tick, [](Job&) {});
    };
    const ScanResult first = scan({0, middle});
    const ScanResult second = scan({middle, end_of_file});
    require(first.owned.end == second.owned.begin && first.jobs + second.jobs == jobs);
}

}  // namespace sluice
