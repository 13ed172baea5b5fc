#include "engine/run_context.hpp"

#include "store/schema.hpp"

namespace sluice {

const Summary* RunContext::summary_of(const Job& job) {
    if (const OwnedSummary* running = external_.running_for(job)) return &running->lend(lent_summary_);
    if (job.stored && job.admin_comment == decoded_comment) return job.stored->summary();
    const SummaryDecoder::Result result = decoder_.decode(job.admin_comment);
    if (!result.problem.empty() && spec_.selection.selects(job) && damaged_in_batch_.insert(job.record_id).second)
        damaged_summaries.add(reader_.file_of(job.record_id), job.offset, result.complaint(job.id_text));
    return result.summary;
}

const TelemetryReadings* RunContext::telemetry_of(const Job& job) {
    const TelemetryReadings* stored = job.stored ? job.stored->telemetry() : nullptr;
    if (const TelemetryReadings* all = readings_ ? readings_->of(job, job.record_id, stored) : nullptr) return all;
    return stored ? without_logs_.with_profile(job, *stored) : nullptr;
}

Maybe RunContext::threads_per_core(const Job& job) {
    const ThreadsPerCore& threads = spec_.context.threads;
    return threads.of_sections.empty() ? threads.of(job) : threads.of(spec_.selection.renamed(job));
}

bool RunContext::has_other_evidence() const {
    return readings_ != nullptr || !external_.running.empty() ||
           (!spec_.context.threads.of_sections.empty() && !spec_.selection.partition_renamings.empty());
}

}  // namespace sluice
