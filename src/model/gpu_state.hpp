// How a GPU stood at its last sample, and since when. It is all that leaves a device rank for the alerts on GPUs.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include "base/numbers.hpp"

namespace sluice {

// Times are epoch seconds. Each `since` is unknown if that is not so at the last sample, and reaches over no gap.
struct GpuState {
    std::string node;
    std::string gpu;
    Maybe minor_number;
    std::int64_t first_seen = 0;
    std::int64_t last_seen = 0;

    Maybe idle_since;  // in every signal
    Maybe worked_until;
    Maybe held_since;    // idle, and its memory has not grown
    Maybe filled_since;  // its memory has been about this full or fuller, idle or not
    Maybe used_bytes;
    Maybe least_bytes;  // of all its samples
    bool drives_display = false;

    std::string pod;  // "namespace/name" of the last one on it
    Maybe pod_since;
    Maybe labelled_until;  // the last sample that named a job or a pod
    Maybe process_until;   // the last time that a process was listed on it, or that a prolog gave it to a job which
                           // accounting lacks

    // From accounting: the last GPU job on the node that is not known to have had other GPUs instead.
    Maybe jobs_until;
    Maybe job_start;
    bool job_is_running = false;
    bool job_had_it = false;  // and not only may have
    std::string job;
    std::string user;

    // Those members, in the order in which they make one job the later.
    auto last_job() { return std::tie(job_is_running, jobs_until, job_had_it, job, user, job_start); }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(node, gpu, minor_number, first_seen, last_seen, idle_since, worked_until, held_since, filled_since,
                job_start, used_bytes, least_bytes, drives_display, pod, pod_since, labelled_until, process_until,
                jobs_until, job_is_running, job_had_it, job, user);
    }
};

}  // namespace sluice
