#include "accounting/slurmdbd/archive_scanner.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <tuple>

#include "accounting/slurmdbd/archive_job.hpp"
#include "accounting/step.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

constexpr std::int32_t batch_step = -5;
constexpr std::int32_t extern_step = -4;
// A node's clock may differ from the controller's. A step further from its job is of a database that was made anew.
constexpr std::int64_t clock_slack_s = hour_s;

struct Tally {
    std::int64_t start = 0;
    std::int64_t end = 0;
    Maybe gpus;
    std::int64_t cpu_us = 0;
    bool has_batch_step = false;
    Accounted accounted;
    std::int64_t last_step_start = start;  // of the step with the highest number
};

class StepJoin {
public:
    StepJoin(const ArchiveLayout& layout, ArchiveDecoder& decoder) : layout_{layout}, decoder_{decoder} {}

    void read(const File& job_file, const Tick& tick) {
        if (layout_.steps.empty()) return;
        Job job;
        for (ArchiveFile jobs{job_file, tick}; jobs.next();) {
            if (decoder_.read_job(jobs, job) && job.start)
                tallies_[jobs.db_index()] = {*job.start, job.run_end(), job.gpus, 0, false, {}};
        }
        for (const StepArchive& source : layout_.steps) {
            if (!source.may_hold_steps) continue;
            const File file = source.input.open();
            if (file.size() != source.size)
                fail("{} changed while it was read, or differs between nodes; run again when it is complete",
                     file.name());
            for (ArchiveFile steps{file, tick}; steps.next();) add(steps);
        }
        seen_ = {};
    }

    Accounted figures_of(std::uint64_t db_index) const {
        Accounted figures;
        if (const auto found = tallies_.find(db_index); found != tallies_.end()) {
            figures = found->second.accounted;
            const bool has_gap = figures.last_step_number >= figures.numbered_steps;
            figures.step_lost = figures.steps > 0 && (has_gap || !is_covered(found->second));
            figures.steps_total_cpu_ms.reset();
            if (!figures.step_lost) figures.cpu_ms = found->second.cpu_us / 1000;
        }
        return figures;
    }

private:
    void add(const ArchiveFile& step) {
        const auto found = tallies_.find(step.db_index());
        if (found == tallies_.end()) return;
        Tally& tally = found->second;
        const std::int64_t start = step.number(ArchiveField::start);
        if (start < tally.start - clock_slack_s || start > tally.end + clock_slack_s) return;
        // A folder may hold a file twice, say plain and compressed.
        const auto id = static_cast<std::int32_t>(step.number(ArchiveField::step_id));
        const auto component = static_cast<std::uint32_t>(step.number(ArchiveField::het_offset));
        if (!seen_.emplace(found->first, id, component).second) return;

        tally.has_batch_step |= id == batch_step;
        const std::int64_t seconds = step.number(ArchiveField::user_s) + step.number(ArchiveField::system_s);
        tally.cpu_us = saturated(Wide{seconds} * 1'000'000 + step.number(ArchiveField::user_us) +
                                 step.number(ArchiveField::system_us) + tally.cpu_us);
        if (id >= 0 && id > tally.accounted.last_step_number) tally.last_step_start = start;
        add_step(step_of(step, id), tally.gpus, tally.accounted);
    }

    Step step_of(const ArchiveFile& record, std::int32_t id) {
        const std::int64_t end = record.number(ArchiveField::end);
        Step step;
        if (id >= 0) step.number = id;
        step.use = decoder_.use_of(record);
        step.is_open = end == 0;
        step.is_extern = id == extern_step;
        step.elapsed_s = std::clamp<std::int64_t>(end - record.number(ArchiveField::start), 0, max_elapsed_s);
        if (step.used_gpus()) step.gpus = decoder_.gpus_of(record);
        return step;
    }

    // The files must leave out no moment at which a step that they lack could have been filed. Steps are numbered as
    // they start, so under a cut by End those moments begin with the last step that they have.
    bool is_covered(const Tally& tally) const {
        std::int64_t next = tally.start;
        for (const StepArchive& source : layout_.steps) {
            if (source.is_cut_by_end) next = std::max(next, std::min(tally.last_step_start, tally.end - 1));
            if (source.from > next || next >= tally.end) break;
            // A file from before the job's end lacks the steps that ran then. They came later if the batch step did.
            const bool is_whole =
                source.is_cut_by_end ? source.covers_its_time : source.written >= tally.end || tally.has_batch_step;
            if (is_whole) next = std::max(next, source.to + 1);
        }
        return next >= tally.end;
    }

    const ArchiveLayout& layout_;
    ArchiveDecoder& decoder_;
    absl::flat_hash_map<std::uint64_t, Tally> tallies_;
    absl::flat_hash_set<std::tuple<std::uint64_t, std::int32_t, std::uint32_t>> seen_;
};

}  // namespace

std::optional<Layout> recognize_archive(const File& /*file*/, std::string_view start, const LayoutHint& /*hint*/) {
    if (!looks_like_archive(start)) return std::nullopt;
    Layout layout;
    layout.columns = {"JobID",      "JobIDRaw",       "Cluster",      "User",    "Account",  "Partition", "QOS",
                      "JobName",    "NodeList",       "State",        "Submit",  "Eligible", "Start",     "End",
                      "ElapsedRaw", "TimelimitRaw",   "NCPUS",        "NNodes",  "ReqCPUS",  "ReqMem",    "AllocTRES",
                      "TotalCPU",   "TRESUsageInTot", "AdminComment", "ExitCode"};
    return layout;
}

ScanResult scan_archive(const ScanSource& source, ByteRange /*range*/, const Tick& tick, const TakeJob& take) {
    const File& file = source.file;
    const ArchiveLayout& layout = source.layout.slurmdbd;
    ArchiveDecoder decoder{layout};
    StepJoin join{layout, decoder};
    join.read(file, [&](std::uint64_t /*bytes*/) { tick(0); });

    ScanResult result;
    Job job;
    for (ArchiveFile jobs{file, tick}; jobs.next();) {
        if (!decoder.read_job(jobs, job)) {
            result.rejected.add(file.name(), jobs.record_offset(), "its length or size is beyond sluice's limits");
            continue;
        }
        job.accounted = join.figures_of(jobs.db_index());
        // Slurm reports 0 for a MIG slice, whatever it did.
        if (decoder.has_nameless_tres()) job.accounted.gpu_peak_ppm.reset();
        ++result.jobs;
        take(job);
    }
    return result;
}

}  // namespace sluice
