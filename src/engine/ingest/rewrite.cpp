#include "engine/ingest/rewrite.hpp"

#include <algorithm>

#include "engine/ingest/telemetry_of_duplicates.hpp"
#include "engine/input/duplicates.hpp"
#include "engine/telemetry/telemetry_join.hpp"
#include "exchange/wire.hpp"
#include "store/segment_writer.hpp"

namespace sluice {
namespace {

// Copies stored jobs into new, settled segments.
class Copier {
public:
    Copier(const std::string& folder, SegmentSettings settings, std::vector<std::string> fields)
        : writer_{folder, settings}, fields_{std::move(fields)} {}

    void add(const Job& job, const TelemetryReadings* telemetry) {
        if (writer_.is_full()) segments_.push_back(writer_.write(fields_, true));
        writer_.add(job, job.stored->summary(), telemetry);
    }

    std::vector<Segment> finish() {
        if (writer_.rows() > 0) segments_.push_back(writer_.write(fields_, true));
        return std::move(segments_);
    }

private:
    SegmentWriter writer_;
    std::vector<std::string> fields_;
    std::vector<Segment> segments_;
};

// The job's readings with what it may lack, or null.
using Offer = std::function<const TelemetryReadings*(const Job&, RecordId)>;

// Null unless the offer changes the job's stored readings.
const TelemetryReadings* amended(const Job& job, RecordId record_id, const Offer& offer) {
    const TelemetryReadings* offered = offer ? offer(job, record_id) : nullptr;
    if (!offered) return nullptr;
    const TelemetryReadings* stored = job.stored->telemetry();
    return to_bytes(*offered) != to_bytes(stored ? *stored : TelemetryReadings{}) ? offered : nullptr;
}

// Rewrites those of this host's segments that have a loser, or a job that gains from the offer.
Rewrites rewrite(Team& team, const IngestOrder& order, JobReader& reader, const RecordSet& losers, const Offer& offer,
                 Rewrites rewrites = {}) {
    for (std::uint32_t index = 0; index < order.work.units.size(); ++index) {
        if (order.work.units[index].host_index != team.host_index()) continue;
        Segment segment = order.work.files[order.work.units[index].file].segment.value();
        bool changes = losers.has_any_in(index);
        if (!changes && offer) {
            reader.read_unit(index, [&](const Job& job, RecordId record_id) {
                changes = changes || amended(job, record_id, offer);
            });
        }
        if (!changes) {
            if (!std::exchange(segment.is_settled, true)) rewrites.by_old_name[segment.name] = {segment};
            continue;
        }
        Copier copier{order.folder, order.settings, segment.fields};
        reader.read_unit(index, [&](const Job& job, RecordId record_id) {
            if (losers.contains(record_id)) return;
            const TelemetryReadings* readings = amended(job, record_id, offer);
            rewrites.amended_rows += readings ? 1 : 0;
            copier.add(job, readings ? readings : job.stored->telemetry());
        });
        rewrites.by_old_name[segment.name] = copier.finish();
    }
    team.reduce(rewrites, Topic::result, [](Rewrites& into, Rewrites&& other) {
        into.by_old_name.merge(other.by_old_name);
        into.amended_rows += other.amended_rows;
        into.in_other_zones.merge(other.in_other_zones);
    });
    return rewrites;
}

void merge_segments(StoreWriter& store, const std::vector<Segment>& segments, const Tick& tick) {
    const WorkPlan work = plan_segments(store.folder(), segments, {}, 1);
    const Zone utc;
    Copier copier{store.folder(), store.manifest().settings, segments.front().fields};
    JobReader{work, std::nullopt, utc, tick}.read(
        [&](const Job& job, RecordId /*record_id*/) { copier.add(job, job.stored->telemetry()); });
    std::vector<std::string> names(segments.size());
    std::transform(segments.begin(), segments.end(), names.begin(), [](const Segment& each) { return each.name; });
    store.replace(names, copier.finish());
    store.commit();
}

// One that a later release derived is left as it is, since it may have columns that a copy would lose.
bool is_outdated(const Segment& segment, const SegmentSettings& settings) {
    if (segment.derivation > derivation_version) return false;
    return segment.has_format_1() || segment.derivation < derivation_version ||
           segment.threads_per_core != settings.threads_per_core || (settings.deflates && !segment.is_deflated);
}

}  // namespace

std::vector<Segment> segments_to_deduplicate(const Manifest& manifest) {
    std::vector<Segment> settled;
    std::vector<Segment> fresh;
    for (const Segment& segment : manifest.segments) (segment.is_settled ? settled : fresh).push_back(segment);
    if (fresh.empty()) return {};
    const IdentityRule rule = identity_among(manifest.segments);
    // Records with fewer columns have changed what makes two the same attempt.
    if (rule != identity_among(settled)) return manifest.segments;

    const TimeSpan Segment::*const key_times = rule.by_submit ? &Segment::submits : &Segment::starts;
    std::vector<Segment> chosen = manifest.segments;
    std::erase_if(chosen, [&](const Segment& old) {
        const auto meets = [&](const Segment& each) {
            return (each.*key_times).meets(old.*key_times, most_zone_shift_s);
        };
        return old.is_settled && std::none_of(fresh.begin(), fresh.end(), meets);
    });
    return chosen;
}

Rewrites deduplicate_segments(Team& team, const IngestOrder& order) {
    const WorkPlan& work = order.work;
    JobReader reader{work, team.host_index(), order.spec.dump_zone(), team.tick()};
    Census census;
    reader.read([&](const Job& job, RecordId /*record_id*/) { census.add(job, work.identity); });
    Superseded superseded = find_superseded(team, census, reader, work.identity);
    const RecordSet& losers = superseded.losers;
    TelemetryOfDuplicates inherited{team, order, reader, losers};
    const Offer offer = [&](const Job& job, RecordId /*record_id*/) { return inherited.added_to(job); };
    return rewrite(team, order, reader, losers, inherited.is_empty() ? Offer{} : offer,
                   {.in_other_zones = superseded.in_other_zones});
}

Rewrites attach_telemetry(Team& team, const IngestOrder& order, TelemetryPlan* logs, Traffic& traffic) {
    JobReader reader{order.work, team.host_index(), order.spec.zone(), team.tick()};
    TelemetryJoin join{team, order.spec, reader};
    if (order.corrects_telemetry) join.count_all_samples();
    JobReadings readings = join.run(logs);
    readings.keep_sums();
    traffic = join.traffic();
    return rewrite(team, order, reader, {}, [&](const Job& job, RecordId record_id) {
        const TelemetryReadings* stored = job.stored->telemetry();
        return order.corrects_telemetry ? readings.corrected(job, record_id, stored)
                                        : readings.of(job, record_id, stored);
    });
}

void read_segment(const std::string& folder, const Segment& segment, const Tick& tick,
                  const std::function<void(const Job&)>& visit) {
    const WorkPlan work = plan_segments(folder, {segment}, {}, 1);
    const Zone utc;
    JobReader{work, std::nullopt, utc, tick}.read([&](const Job& job, RecordId /*record_id*/) { visit(job); });
}

void drop_rows(StoreWriter& store, const Segment& segment, const Tick& tick,
               const std::function<bool(const Job&)>& drops) {
    Copier copier{store.folder(), store.manifest().settings, segment.fields};
    read_segment(store.folder(), segment, tick, [&](const Job& job) {
        if (!drops(job)) copier.add(job, job.stored->telemetry());
    });
    store.replace({segment.name}, copier.finish());
}

void compact_store(StoreWriter& store, const Tick& tick) {
    Manifest& manifest = store.manifest();
    for (const Segment& segment : std::vector{manifest.segments}) {
        if (!is_outdated(segment, manifest.settings)) continue;
        merge_segments(store, {segment}, tick);
        store.sweep();
    }

    // Those with the same columns, in the order of time. A segment that is half full is left alone from then on.
    std::vector<Segment> small = manifest.segments;
    std::erase_if(small, [](const Segment& each) { return each.rows > max_segment_rows / 2 || each.bytes > 8 << 20; });
    std::stable_sort(small.begin(), small.end(), [](const Segment& a, const Segment& b) {
        return std::tie(a.fields, a.reach.most) < std::tie(b.fields, b.reach.most);
    });
    for (auto first = small.begin(); first != small.end();) {
        std::int64_t rows = 0;
        const auto last = std::find_if(first, small.end(), [&](const Segment& each) {
            return each.fields != first->fields || (rows += each.rows) > max_segment_rows;
        });
        if (last - first > 1) merge_segments(store, {first, last}, tick);
        first = last;
    }
}

}  // namespace sluice
