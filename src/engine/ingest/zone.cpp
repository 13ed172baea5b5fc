#include "engine/ingest/zone.hpp"

#include <algorithm>
#include <span>
#include <tuple>

#include "engine/ingest/rewrite.hpp"
#include "engine/input/census.hpp"
#include "model/quantities.hpp"
#include "telemetry/reduce/clock_fit.hpp"

namespace sluice {
namespace {

struct Reading {
    AttemptKey id;
    std::size_t content = 0;  // a hash of what no zone changes
    bool is_fresh = false;
    std::int64_t dump = 0;
    std::int64_t time = 0;
    std::int64_t last_seen = 0;
    std::int64_t elapsed_s = 0;
    std::size_t segment = 0;
    std::size_t row = 0;

    auto record() const { return std::tie(id, content); }
    auto source() const { return std::tie(id, content, is_fresh, dump); }
};

using Readings = std::span<const Reading>;

std::size_t content_of(const Job& job) {
    const auto rest = [](Maybe time) { return time ? *time % zone_step_s : -1; };
    return std::hash<std::string>{}(fmt::format("{} {} {} {} {} {} {} {} {}", job.state.name, job.node_list,
                                                rest(job.submit), rest(job.start), rest(job.end), rest(job.elapsed_s),
                                                job.accounted.cpu_ms.value_or(-1), job.accounted.steps,
                                                is_summary_text(job.admin_comment)));
}

template <class Key>
std::vector<Readings> split_by(Readings sorted, Key key) {
    std::vector<Readings> groups;
    for (auto first = sorted.begin(); first != sorted.end();) {
        const auto last =
            std::find_if(first, sorted.end(), [&](const Reading& each) { return key(each) != key(*first); });
        groups.emplace_back(first, last);
        first = last;
    }
    return groups;
}

// How far apart two readings of one dump's attempts are, or unknown if these cannot be that.
Maybe distance_s(Readings fresh, Readings old) {
    if (old.front().is_fresh || fresh.size() != old.size()) return std::nullopt;
    std::int64_t most_s = 0;
    for (std::size_t i = 0; i < fresh.size(); ++i) {
        // An Elapsed that comes from Start and End is an hour off across a change of the clocks.
        if (std::abs(fresh[i].elapsed_s - old[i].elapsed_s) > hour_s) return std::nullopt;
        most_s =
            std::max({most_s, std::abs(fresh[i].time - old[i].time), std::abs(fresh[i].last_seen - old[i].last_seen)});
    }
    return most_s <= most_zone_shift_s ? Maybe{most_s} : std::nullopt;
}

// Attempts of one job can be alike but for whole hours, as those of scrontab are. So a dump's attempts are matched
// together, and only with the nearest stored ones.
Readings earlier_reading_of(Readings fresh, const std::vector<Readings>& sources) {
    Readings nearest;
    Maybe nearest_s;
    for (const Readings old : sources) {
        const Maybe apart_s = distance_s(fresh, old);
        if (!apart_s || (nearest_s && *nearest_s <= *apart_s)) continue;
        nearest = old;
        nearest_s = apart_s;
    }
    return nearest_s > 0 ? nearest : Readings{};
}

std::vector<Reading> read_sorted(StoreWriter& store, const std::vector<Segment>& segments, const Tick& tick) {
    const IdentityRule rule = identity_among(store.manifest().segments);
    std::vector<Reading> all;
    for (std::size_t index = 0; index < segments.size(); ++index) {
        std::size_t row = 0;
        read_segment(store.folder(), segments[index], tick, [&](const Job& job) {
            all.push_back({AttemptKey::of_id(job, rule), content_of(job), !segments[index].is_settled,
                           job.dump_id.value_or(0), rule.time_of(job), job.last_seen().value_or(0),
                           job.elapsed_s.value_or(0), index, row++});
        });
    }
    std::sort(all.begin(), all.end(), [](const Reading& a, const Reading& b) {
        return std::tuple{a.source(), a.time, a.segment, a.row} < std::tuple{b.source(), b.time, b.segment, b.row};
    });
    return all;
}

ZoneCorrection drop_wrong_rows(StoreWriter& store, const std::vector<Segment>& segments,
                               const RowsBySegment& wrong_rows, const Tick& tick) {
    ZoneCorrection correction;
    for (const auto& entry : wrong_rows) {
        std::size_t row = 0;
        drop_rows(store, segments[entry.first], tick, [&](const Job& job) {
            if (!entry.second.contains(row++)) return false;
            ++correction.rows;
            correction.rows_with_telemetry += job.stored->telemetry() ? 1 : 0;
            return true;
        });
    }
    if (correction.rows > 0) store.commit();
    return correction;
}

}  // namespace

ZoneCorrection drop_misdated(StoreWriter& store, const RowsBySegment& wrong_rows, const Tick& tick) {
    const std::vector<Segment> segments = store.manifest().segments;
    return drop_wrong_rows(store, segments, wrong_rows, tick);
}

ZoneCorrection correct_zone(StoreWriter& store, const Tick& tick) {
    const std::vector<Segment> segments = segments_to_deduplicate(store.manifest());
    const std::vector<Reading> all = read_sorted(store, segments, tick);
    RowsBySegment wrong_rows;
    for (const Readings alike : split_by(all, [](const Reading& each) { return each.record(); })) {
        const std::vector<Readings> sources = split_by(alike, [](const Reading& each) { return each.source(); });
        for (const Readings source : sources) {
            if (!source.front().is_fresh) continue;
            for (const Reading& old : earlier_reading_of(source, sources)) wrong_rows[old.segment].insert(old.row);
        }
    }
    return drop_wrong_rows(store, segments, wrong_rows, tick);
}

}  // namespace sluice
