// All that `sluice explain` says of one attempt of a job.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/job_details.hpp"
#include "model/row.hpp"
#include "model/suggested_request.hpp"
#include "model/trace.hpp"

namespace sluice {

struct Figure {
    std::string name;  // its key in `sluice jobs`
    std::optional<double> value = {};
    std::string source = {};
    std::string formula = {};  // with its numbers; for an unknown figure, what it would need
    std::optional<double> coverage_pct = {};
    bool is_upper_bound = false;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(name, value, source, formula, coverage_pct, is_upper_bound);
    }
};

// What one section made of the job.
struct Verdict {
    Trace of_job;
    // Rank 0 adds the rest.
    Trace of_user = {};
    std::string alert = {};
    std::string section = {};
    bool is_flagged = false;
    bool has_letter = false;

    // The first test that failed, or null.
    const TracedCheck* deciding() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(of_job);
    }
};

struct Explanation {
    JobOrder order;
    Row row;  // as in `sluice jobs`
    std::vector<Figure> figures;
    std::vector<Bar> bars;
    SuggestedRequest fit;
    std::vector<Verdict> verdicts;  // by section

    // Without verdicts.
    static Explanation of(const MeasuredJob& job, bool trust_multi_gpu_peaks);

    template <class Archive>
    void serialize(Archive& archive) {
        archive(order, row, figures, bars, fit, verdicts);
    }
};

}  // namespace sluice
