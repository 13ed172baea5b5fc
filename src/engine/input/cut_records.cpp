#include "engine/input/cut_records.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "engine/input/job_reader.hpp"
#include "ranks/team.hpp"

namespace sluice {
namespace {

// A cut changes one value: it leaves the start of a name, or makes any time of a time.
bool is_cut_from(const CutRecord& cut, const Job& whole) {
    if (cut.elapsed_s != whole.elapsed_s || cut.end != whole.end || cut.dump_id == whole.dump_id) return false;
    if (whole.may_be_cut || cut.user != whole.user || !whole.cluster.starts_with(cut.cluster) ||
        !whole.id_text.starts_with(cut.id_text) || !whole.raw_id_text.starts_with(cut.raw_id_text))
        return false;
    const std::array differs{cut.cluster != whole.cluster, cut.id_text != whole.id_text,
                             cut.raw_id_text != whole.raw_id_text, cut.submit != whole.submit,
                             cut.start != whole.start};
    // Attempts of one job differ in their times too, so another time must show that this is the same one.
    const bool shares_a_time =
        cut.end || (cut.start && cut.start == whole.start) || (cut.submit && cut.submit == whole.submit);
    return shares_a_time && std::ranges::count(differs, true) == 1;
}

}  // namespace

CutRecord CutRecord::of(const Job& job) {
    return {job.record_id,
            std::string{job.cluster},
            std::string{job.id_text},
            std::string{job.raw_id_text},
            std::string{job.user},
            job.dump_id,
            job.submit,
            job.start,
            job.end,
            job.elapsed_s};
}

RecordSet find_cut_copies(Team& team, JobReader& reader, const std::vector<CutRecord>& records) {
    std::vector<CutRecord> all = records;
    team.reduce_to_all(all, Topic::survey, [](std::vector<CutRecord>& into, std::vector<CutRecord>&& other) {
        into.insert(into.end(), other.begin(), other.end());
    });
    if (all.empty()) return {};
    std::ranges::sort(all, {}, &CutRecord::end);
    std::set<RecordId> copies;
    reader.read([&](const Job& job, RecordId /*record_id*/) {
        for (const CutRecord& cut : std::ranges::equal_range(all, job.end, {}, &CutRecord::end)) {
            if (is_cut_from(cut, job)) copies.insert(cut.record_id);
        }
    });
    team.reduce_to_all(copies, Topic::survey,
                       [](std::set<RecordId>& into, std::set<RecordId>&& other) { into.merge(other); });
    RecordSet own;
    for (const CutRecord& cut : records) {
        if (copies.contains(cut.record_id)) own.insert(cut.record_id);
    }
    return own;
}

}  // namespace sluice
