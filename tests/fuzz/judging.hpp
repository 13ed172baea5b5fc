// What a run does with a job that a reader has accepted, so that figures which would overflow there are found too.
#pragma once

#include "fuzz/target.hpp"
#include "jobstats/summary_decoder.hpp"
#include "model/columns.hpp"
#include "model/host_list.hpp"

namespace sluice {

inline std::vector<Col> derived_columns() {
    std::vector<Col> columns = columns_for(~0);
    std::erase_if(columns, [](Col column) { return !spec_of(column).is_derived(); });
    return columns;
}

class Judge final : public JobContext {
public:
    const Summary* summary_of(const Job& job) override {
        return given ? given : decoder_.decode(job.admin_comment).summary;
    }

    void operator()(const Job& job) {
        require(job.elapsed_s <= max_elapsed_s && job.cores <= max_count && job.gpus <= max_count);
        const MeasuredJob measured{job, *this};
        for (const Col column : columns_) spec_of(column).value_of(measured);
        for (const Col column : {col::cpu_used_ms, col::gpu_used_ms})
            require(spec_of(column).value_of(measured).number.value_or(0) >= 0);
    }

    const Summary* given = nullptr;

private:
    SummaryDecoder decoder_;
    std::vector<Col> columns_ = derived_columns();
};

}  // namespace sluice
