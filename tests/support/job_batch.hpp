// Jobs that a test makes up, as a batch.
#pragma once

#include "model/batch.hpp"

namespace sluice {

struct NoSummaries : JobContext {
    const Summary* summary_of(const Job& /*job*/) override { return nullptr; }
};

class ListedJobs : public BatchSource {
public:
    explicit ListedJobs(std::span<const Job> jobs) : jobs_{jobs} {}

    std::size_t rows() const override { return jobs_.size(); }
    std::span<const Job> jobs() override { return jobs_; }

private:
    std::span<const Job> jobs_;
};

}  // namespace sluice
