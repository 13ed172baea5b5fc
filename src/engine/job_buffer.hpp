// Gathers a reader's jobs until they make a batch.
#pragma once

#include <string>
#include <vector>

#include "model/batch.hpp"

namespace sluice {

class JobBuffer final : public BatchSource {
public:
    // Few enough that the records, and the text that they point to, are still in the processor's cache.
    static constexpr std::size_t most_jobs = 256;

    Job& add(const Job& job) {
        Job& own = jobs_[count_] = job;
        if (!job.text_lasts) own.move_text_to(texts_[count_]);
        ++count_;
        return own;
    }

    bool is_full() const { return count_ == most_jobs; }
    void clear() { count_ = 0; }

    std::size_t rows() const override { return count_; }
    std::span<const Job> jobs() override { return {jobs_.data(), count_}; }

private:
    std::vector<Job> jobs_ = std::vector<Job>(most_jobs);
    std::vector<std::string> texts_ = std::vector<std::string>(most_jobs);
    std::size_t count_ = 0;
};

}  // namespace sluice
