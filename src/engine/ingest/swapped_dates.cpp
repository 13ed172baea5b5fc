#include "engine/ingest/swapped_dates.hpp"

#include <chrono>
#include <utility>
#include <vector>

#include "engine/ingest/rewrite.hpp"
#include "engine/input/census.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

// Unknown unless that makes another date of it.
Maybe with_day_and_month_exchanged(std::int64_t wall_s) {
    namespace chrono = std::chrono;
    const chrono::year_month_day date{chrono::sys_days{chrono::days{wall_s / day_s}}};
    const chrono::year_month_day other{date.year(), chrono::month{static_cast<unsigned>(date.day())},
                                       chrono::day{static_cast<unsigned>(date.month())}};
    if (!other.ok() || other == date) return std::nullopt;
    return chrono::sys_days{other}.time_since_epoch().count() * day_s + wall_s % day_s;
}

struct FreshDump {
    std::size_t swappable_rows = 0;
    std::vector<std::pair<std::size_t, std::size_t>> twins;  // segment and row
    bool was_read_before = false;
};

}  // namespace

RowsBySegment find_swapped_dates(StoreWriter& store, std::size_t first_fresh, const Zone& zone, const Tick& tick) {
    const std::vector<Segment>& segments = store.manifest().segments;
    const IdentityRule rule = identity_among(segments);
    std::map<std::pair<AttemptKey, std::int64_t>, std::int64_t> dump_by_twin;  // by id and wall time
    std::map<std::int64_t, FreshDump> dumps;
    TimeSpan twin_times;
    for (std::size_t index = first_fresh; index < segments.size(); ++index) {
        read_segment(store.folder(), segments[index], tick, [&](const Job& job) {
            const Maybe wall_s = with_day_and_month_exchanged(zone.to_wall(rule.time_of(job)));
            if (!wall_s) return;
            const std::int64_t dump = job.dump_id.value_or(0);
            if (dump_by_twin.try_emplace({AttemptKey::of_id(job, rule), *wall_s}, dump).second)
                ++dumps[dump].swappable_rows;
            twin_times.add(wall_s);
        });
    }
    for (std::size_t index = 0; index < first_fresh; ++index) {
        if (!twin_times.meets(rule.by_submit ? segments[index].submits : segments[index].starts, day_s)) continue;
        std::size_t rows = 0;
        read_segment(store.folder(), segments[index], tick, [&](const Job& job) {
            const std::size_t row = rows++;
            const auto fresh = dump_by_twin.find({AttemptKey::of_id(job, rule), zone.to_wall(rule.time_of(job))});
            if (fresh == dump_by_twin.end()) return;
            // The input has an attempt on each of the two days.
            if (dump_by_twin.contains({fresh->first.first, *with_day_and_month_exchanged(fresh->first.second)})) return;
            FreshDump& dump = dumps[fresh->second];
            dump.twins.emplace_back(index, row);
            dump.was_read_before |= job.dump_id == fresh->second;
        });
    }
    // A job of scrontab really has attempts at the same time on 3 April and on 4 March, but most jobs have not.
    RowsBySegment found;
    for (const auto& [id, dump] : dumps) {
        if (!dump.was_read_before && 2 * dump.twins.size() <= dump.swappable_rows) continue;
        for (const auto& [segment, row] : dump.twins) found[segment].insert(row);
    }
    return found;
}

}  // namespace sluice
