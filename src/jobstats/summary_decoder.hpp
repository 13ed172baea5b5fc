// Decodes the summary that Jobstats keeps in AdminComment: "JS1:", then base64 of gzip of JSON.
// All buffers are reused, so that a summary no larger than an earlier one allocates nothing.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "model/readings.hpp"

namespace sluice {

constexpr std::size_t max_summary_bytes = std::size_t{16} << 20;

class SummaryDecoder {
public:
    SummaryDecoder();
    ~SummaryDecoder();

    struct Result {
        const Summary* summary = nullptr;  // lasts until the next call
        std::string_view problem = {};     // empty if there is a summary, or the comment does not claim to be one
        std::string_view json = {};

        std::string complaint(std::string_view job_id) const {
            return std::string{"job "}.append(job_id).append("'s summary is not used: ").append(problem);
        }
    };

    Result decode(std::string_view admin_comment);

private:
    struct Workspace;
    std::unique_ptr<Workspace> workspace_;
};

}  // namespace sluice
