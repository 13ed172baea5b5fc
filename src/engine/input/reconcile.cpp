#include "engine/input/reconcile.hpp"

namespace sluice {
namespace {

// The record that follows a resize is submitted and eligible at that moment, but keeps the job's first Start.
bool follows_resize(const Job& job, const Zone& zone) {
    if (!job.start || job.start >= job.submit || !job.ran()) return false;
    if ((job.eligible && job.eligible != job.submit) || (job.end && job.end < job.submit)) return false;
    // When clocks go back, a local Start can also read as earlier than Submit.
    return zone.to_epochs(zone.to_wall(*job.start)).last < *job.submit;
}

// sacct adds TotalCPU up from the steps, and prints each in whole seconds once it passes an hour.
bool lacks_steps(const Accounted& accounted) {
    return accounted.steps > 0 && accounted.steps_total_cpu_ms &&
           accounted.cpu_ms > *accounted.steps_total_cpu_ms + 1000 * (accounted.steps + 1);
}

}  // namespace

void drop_shared_time(Job& job, const Zone& zone, bool tells_runs_by_submit) {
    // In a federation, the job ran on another cluster, which has its own record.
    if (job.state.name == "REVOKED") job.elapsed_s = 0;
    // A step that runs across a resize never reports to the first record, and the second does not know it.
    if (job.state.name == "RESIZING") job.accounted.has_open_step = true;
    if (lacks_steps(job.accounted)) job.accounted.step_lost = true;
    if (!tells_runs_by_submit || !follows_resize(job, zone)) return;
    job.elapsed_s = std::max<std::int64_t>(0, *job.elapsed_s - (*job.submit - *job.start));
    job.start = job.submit;
    job.accounted.step_lost = true;
}

}  // namespace sluice
