#include "engine/job_reader.hpp"

#include <algorithm>

#include "accounting/forms.hpp"
#include "base/error.hpp"
#include "engine/reconcile.hpp"

namespace sluice {

void ReadTotals::merge(ReadTotals&& other) {
    records += other.records;
    stray_steps += other.stray_steps;
    continued_lines += other.continued_lines;
    rejected.merge(other.rejected);
    incomplete.merge(other.incomplete);
    owned.merge(other.owned);
    for (const auto& [file, count] : other.records_by_file) records_by_file[file] += count;
    first_fault_by_file.merge(other.first_fault_by_file);
    for (const auto& [file, fault] : other.first_fault_by_file) {
        if (fault.offset < first_fault_by_file[file].offset) first_fault_by_file[file] = fault;
    }
}

void JobReader::supersede(std::vector<Ticket> tickets) {
    superseded_ = std::move(tickets);
    std::sort(superseded_.begin(), superseded_.end());
}

void JobReader::prefer_digests(DigestReader::Needs needs, VisitDigest visit) {
    digest_needs_ = needs;
    visit_digest_ = std::move(visit);
}

bool JobReader::read_digest(const AccountingFile& source) {
    const Segment& segment = *source.segment;
    const bool is_cluster_as_stored = plan_.unnamed_cluster.empty() || source.layout.fields().has(Field::cluster);
    if (!visit_digest_ || segment.digest.empty() || !is_cluster_as_stored) return false;
    if (!digests_.load(open_segment(source.input, segment), segment.digest, digest_needs_)) return false;
    tick_(source.size);
    visit_digest_(digests_, segment);
    return true;
}

template <class Take>
void JobReader::scan_unit(std::uint32_t index, Take take) {
    const Unit& unit = plan_.units[index];
    const AccountingFile& source = plan_.files[unit.file];
    const bool names_cluster = source.layout.fields().has(Field::cluster);
    Ticket next_ticket = Ticket{index} << 32;
    const auto take_job = [&](Job& job) {
        if (!names_cluster) job.cluster = plan_.unnamed_cluster;
        if (!source.segment) drop_shared_time(job, zone_, plan_.identity.by_submit);
        take(job, next_ticket++);
    };

    ScanResult result;
    if (source.segment) {
        if (!read_digest(source)) segments_.read(source.input, *source.segment, tick_, take_job);
        result.jobs = source.segment->rows;
    } else {
        const File file = source.input.open();
        const std::int64_t modified_ns = modified_ns_.try_emplace(unit.file, file.modified_ns()).first->second;
        result = scan_jobs({file, source.layout, zone_}, unit.range, tick_, take_job);
        if (file.size() != source.size || file.modified_ns() != modified_ns) {
            fail("{} changed while it was read, or differs between nodes; run again when it is complete", file.name());
        }
    }
    if (result.rejected.count() > 0) totals_.first_fault_by_file.try_emplace(unit.file, result.rejected.first()[0]);
    totals_.records += result.jobs;
    totals_.stray_steps += result.stray_steps;
    totals_.continued_lines += result.continued_lines;
    totals_.rejected.merge(result.rejected);
    totals_.incomplete.merge(result.incomplete);
    totals_.owned[index] = result.owned;
    totals_.records_by_file[unit.file] += result.jobs;
}

void JobReader::read_unit(std::uint32_t index, const Visit& visit) {
    scan_unit(index, visit);
}

void JobReader::read(const Visit& visit) {
    totals_ = {};
    auto next_superseded = superseded_.begin();
    for (std::uint32_t index = 0; index < plan_.units.size(); ++index) {
        if (host_index_ && plan_.units[index].host_index != *host_index_) continue;
        scan_unit(index, [&](Job& job, Ticket ticket) {
            if (next_superseded != superseded_.end() && *next_superseded == ticket) {
                ++next_superseded;
            } else {
                visit(job, ticket);
            }
        });
    }
}

}  // namespace sluice
