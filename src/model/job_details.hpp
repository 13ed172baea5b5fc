// What a review needs of a job besides its columns. A host works it out, and it travels to rank 0 with the job's row.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/diagnosis.hpp"
#include "model/row.hpp"
#include "model/suggested_request.hpp"

namespace sluice {

// A node's cores and memory, or one GPU.
struct Bar {
    std::string node;  // empty: all of them together
    std::optional<std::string> gpu;
    Maybe utilization_ppm;
    Maybe used_bytes;
    Maybe total_bytes;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(node, gpu, utilization_ppm, used_bytes, total_bytes);
    }
};

// `row` has the job's listed columns.
std::vector<Bar> bars_of(const MeasuredJob& job, const Row& row);

struct JobDetails {
    SuggestedRequest fit;
    std::vector<Bar> bars;
    Unmeasured memory_reason = Unmeasured::none;  // why its peak is unknown or may be too low
    bool trusts_gpu_peaks = false;
    Diagnoses diagnoses = {};
    std::vector<std::string> plot = {};  // empty without a profile

    static JobDetails of(const MeasuredJob& job, const Row& row, bool trust_multi_gpu_peaks);

    template <class Archive>
    void serialize(Archive& archive) {
        archive(fit, bars, memory_reason, trusts_gpu_peaks, diagnoses, plot);
    }
};

// Those that the row of a reviewed job has.
std::vector<Col> columns_to_review();

// What a running job's open steps have used so far.
struct LiveUse {
    Maybe cpu_ms;
    Maybe memory_bytes;  // the peak is at least this
};

}  // namespace sluice
