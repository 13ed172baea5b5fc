// What a run does with a job that a reader has accepted, so that figures which would overflow there are found too.
#pragma once

#include "fuzz/target.hpp"
#include "jobstats/summary_decoder.hpp"
#include "model/host_list.hpp"
#include "model/measured_job.hpp"

namespace sluice {

class Judge final : public JobContext {
public:
    const Summary* summary_of(const Job& job) override {
        return given ? given : decoder_.decode(job.admin_comment).summary;
    }

    void operator()(const Job& job) {
        require(job.elapsed_s <= max_elapsed_s && job.cores <= max_count && job.gpus <= max_count);
        const MeasuredJob measured{job, job.elapsed_s.value_or(0), *this, nullptr};
        for (const auto& use : {measured.cpu(), measured.gpu()}) require(!use || measured.counted_ms(*use) >= 0);
        measured.cpu_pct();
        measured.memory_share();
        measured.idle_gpus(true);
        measured.gpu_coverage_ppm();
        measured.gpu_memory();
        job.last_seen();
    }

    const Summary* given = nullptr;

private:
    SummaryDecoder decoder_;
};

}  // namespace sluice
