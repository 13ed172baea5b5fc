#include "engine/input/job_reader.hpp"

#include <algorithm>

#include <xxhash.h>
#include "accounting/dump_survey.hpp"
#include "accounting/forms.hpp"
#include "base/error.hpp"
#include "engine/input/reconcile.hpp"

namespace sluice {

namespace {

std::int64_t id_of(const AccountingFile& file, const Zone& zone) {
    return XXH32(file.input.place().data(), file.input.place().size(),
                 static_cast<std::uint32_t>(file.size + file.layout.begin_offset) +
                     static_cast<std::uint32_t>(zone.to_wall(2'000'000'000))) >>
           1;
}

Maybe latest_moment_of(const Job& job) {
    return std::max({job.last_seen(), job.submit, job.seen_until});
}

}  // namespace

void ReadTotals::merge(ReadTotals&& other) {
    records += other.records;
    stray_steps += other.stray_steps;
    continued_lines += other.continued_lines;
    rejected.merge(other.rejected);
    incomplete.merge(other.incomplete);
    in_other_zones.merge(other.in_other_zones);
    owned.merge(other.owned);
    for (const auto& [file, count] : other.records_by_file) records_by_file[file] += count;
    first_fault_by_file.merge(other.first_fault_by_file);
    for (const auto& [file, fault] : other.first_fault_by_file) {
        if (fault.offset < first_fault_by_file[file].offset) first_fault_by_file[file] = fault;
    }
}

void JobReader::adopt_survey() {
    survey_.gpu_nodes.stop_believing();
    is_surveyed_ = true;
}

void JobReader::survey_skipped_segments() {
    std::vector<bool> has_unit(plan_.files.size());
    for (const Unit& unit : plan_.units) has_unit[unit.file] = true;
    for (std::size_t file = 0; file < plan_.files.size(); ++file) {
        const AccountingFile& source = plan_.files[file];
        if (has_unit[file] || !source.segment) continue;
        segments_.survey(source.input, *source.segment, context_for(source, 0));
        tick_(0);
    }
}

SegmentContext JobReader::context_for(const AccountingFile& source, std::uint32_t unit) {
    SegmentContext context{survey_.gpu_nodes, {}, RecordId{unit} << 32, hooks.threads, hooks.has_other_evidence};
    if (!source.layout.fields().has(Field::cluster)) context.cluster = plan_.unnamed_cluster;
    return context;
}

Maybe JobReader::find_horizon(std::uint32_t file) {
    const auto [entry, is_new] = horizons_.try_emplace(file);
    if (!is_new) return entry->second;
    const AccountingFile& source = plan_.files[file];
    Maybe& horizon = entry->second;
    scan_jobs(
        {source.input.open(), source.layout, zone_}, {}, [&](std::uint64_t /*bytes*/) { tick_(0); },
        [&](Job& job) { keep_max(horizon, latest_moment_of(job)); });
    return horizon;
}

template <class Take>
ScanResult JobReader::scan_segment(std::uint32_t index, const Take& take) {
    const AccountingFile& source = plan_.files[plan_.units[index].file];
    const SegmentContext context = context_for(source, index);
    if (hooks.take_batch && !superseded_.has_any_in(index)) {
        segments_.read_batches(source.input, *source.segment, context, hooks.take_batch);
    } else {
        segments_.read_jobs(source.input, *source.segment, context, [&](std::span<Job> jobs) {
            for (Job& job : jobs) take(job, job.record_id);
            hooks.before_text_goes();
        });
    }
    tick_(source.size);
    ScanResult result;
    result.jobs = source.segment->rows;
    return result;
}

template <class Take>
ScanResult JobReader::scan_file(std::uint32_t index, const Take& take) {
    const Unit& unit = plan_.units[index];
    const AccountingFile& source = plan_.files[unit.file];
    const bool names_cluster = source.layout.fields().has(Field::cluster);
    RecordId next_id = RecordId{index} << 32;
    const std::int64_t dump_id = id_of(source, zone_);
    InputSurvey::Dump& dump = survey_.dumps[unit.file];
    const std::vector<std::uint64_t>& superseded = source.superseded_offsets;
    const auto take_job = [&](Job& job) {
        if (!names_cluster) job.cluster = plan_.unnamed_cluster;
        survey_.gpu_nodes.learn_from(job);
        job.dump_id = dump_id;
        keep_max(dump.horizon, latest_moment_of(job));
        drop_shared_time(job, zone_, plan_.identity.by_submit);
        if (job.state.phase != Phase::ended) keep_max(job.seen_until, plan_.fetched_at);
        if (job.waits() && !job.seen_until) {
            dump.has_waiting_jobs = true;
            if (is_surveyed_) job.seen_until = dump.horizon;
        }
        job.record_id = next_id++;
        if (superseded.empty() || !std::binary_search(superseded.begin(), superseded.end(), job.offset))
            take(job, job.record_id);
    };

    const File file = source.input.open();
    const std::int64_t modified_ns = modified_ns_.try_emplace(unit.file, file.modified_ns()).first->second;
    ScanResult result = scan_jobs({file, source.layout, zone_, hooks.before_text_goes}, unit.range, tick_, take_job);
    if (file.size() != source.size || file.modified_ns() != modified_ns) {
        fail("{} changed while it was read, or differs between nodes; run again when it is complete", file.name());
    }
    if (may_be_refuted(source.layout) && result.refutes(source.layout)) survey_.refuted.insert(source.input.name);
    return result;
}

template <class Take>
void JobReader::scan_unit(std::uint32_t index, const Take& take) {
    const Unit& unit = plan_.units[index];
    const ScanResult result = plan_.files[unit.file].segment ? scan_segment(index, take) : scan_file(index, take);
    if (result.rejected.count() > 0) totals_.first_fault_by_file.try_emplace(unit.file, result.rejected.first()[0]);
    totals_.records += result.jobs;
    totals_.stray_steps += result.stray_steps;
    totals_.continued_lines += result.continued_lines;
    totals_.rejected.merge(result.rejected);
    totals_.incomplete.merge(result.incomplete);
    totals_.owned[index] = result.owned;
    totals_.records_by_file[unit.file] += result.jobs;
}

// A stored job had its warning when it was ingested.
void JobReader::warn_of_cut(const Job& job, RecordId record_id) {
    if (job.stored) return;
    totals_.incomplete.add(file_of(record_id), job.offset,
                           fmt::format("the file ends without a newline, so the record of job {} may be cut off; if "
                                       "it is whole, add the newline",
                                       printable(job.id_text)));
}

void JobReader::read_unit(std::uint32_t index, const Visit& visit) {
    scan_unit(index, [&](Job& job, RecordId record_id) {
        if (job.may_be_cut) warn_of_cut(job, record_id);
        visit(job, record_id);
    });
}

// Of several faults, threads report the one that a single thread would meet first, whichever of them is quicker.
void JobReader::fail_at_earlier_unit(std::uint32_t failed) const {
    JobReader others{plan_, std::nullopt, zone_, tick_};
    for (std::uint32_t index = 0; index < failed; ++index) {
        if (plan_.units[index].host_index != host_index_) others.read_unit(index, [](Job&, RecordId) {});
    }
}

void JobReader::read(const Visit& visit) {
    totals_ = {};
    for (std::uint32_t index = 0; index < plan_.units.size(); ++index) {
        if (host_index_ && plan_.units[index].host_index != *host_index_) continue;
        try {
            scan_unit(index, [&](Job& job, RecordId record_id) {
                if (superseded_.contains(record_id)) return;
                if (job.may_be_cut) [[unlikely]]
                    warn_of_cut(job, record_id);
                visit(job, record_id);
            });
        } catch (const Error&) {
            if (plan_.is_on_threads && host_index_) fail_at_earlier_unit(index);
            throw;
        }
    }
    // Hosts that share the input learn of it together, from their surveys.
    if (!host_index_ && !survey_.refuted.empty()) throw RefutedLayouts{survey_.refuted};
}

}  // namespace sluice
