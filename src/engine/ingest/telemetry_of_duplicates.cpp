#include "engine/ingest/telemetry_of_duplicates.hpp"

#include <algorithm>
#include <vector>

#include "exchange/wire.hpp"
#include "telemetry/reduce/packed_sums.hpp"

namespace sluice {
namespace {

Maybe end_of_run(const Job& job) {
    return job.start && job.ran() ? Maybe{job.run_end()} : Maybe{};
}

}  // namespace

TelemetryOfDuplicates::TelemetryOfDuplicates(Team& team, const IngestOrder& order, JobReader& reader,
                                             const RecordSet& losers)
    : identity_{order.work.identity}, judge_{{}, {}, order.spec.telemetry_settings, order.spec.dump_zone()} {
    judge_.keep_sums();
    for (std::uint32_t index = 0; index < order.work.units.size(); ++index) {
        if (!losers.has_any_in(index)) continue;
        reader.read_unit(index, [&](const Job& job, RecordId record_id) {
            const TelemetryReadings* readings = losers.contains(record_id) ? job.stored->telemetry() : nullptr;
            if (readings)
                by_attempt_[AttemptKey::of(job, identity_)].insert(
                    {job.start, end_of_run(job), job.elapsed_s, to_bytes(*readings)});
        });
    }
    team.reduce_to_all(by_attempt_, Topic::details, [](Losers& into, Losers&& other) {
        for (auto& [run, some] : other) into[run].merge(some);
    });
}

const TelemetryReadings* TelemetryOfDuplicates::added_to(const Job& job) {
    const auto found = by_attempt_.find(AttemptKey::of(job, identity_));
    if (found == by_attempt_.end()) return nullptr;
    // Sums hold for any record that runs on from the same start. Bare figures hold only for one as long.
    const TelemetryReadings* stored = job.stored->telemetry();
    TelemetryReadings own = stored ? *stored : TelemetryReadings{};
    bool takes_figures = false;
    std::vector<JobSums> others;
    for (const Loser& loser : found->second) {
        const auto readings = from_bytes<TelemetryReadings>(loser.readings);
        JobSums sums = unpack_job(readings.sums);
        const bool adds_up = !sums.is_empty() && loser.start == job.start && loser.end_s <= end_of_run(job);
        if (loser.elapsed_s == job.elapsed_s && (!adds_up || sums.has_older_figures))
            takes_figures = own.improve(readings) || takes_figures;
        if (adds_up) others.push_back(std::move(sums));
    }
    if (!others.empty()) return &judge_.united(job, own, takes_figures, std::move(others));
    if (!takes_figures) return nullptr;
    JobSums sums = unpack_job(own.sums);
    sums.has_older_figures = true;
    own.sums = pack_job(sums);
    return &(readings_ = std::move(own));
}

}  // namespace sluice
