// Collects jobs as columns, derives their measures, and writes them as one segment. Its rows are sorted so that a
// report can skip most chunks, and each remembers its place in the order of the jobs' `record_id`.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "model/job.hpp"
#include "model/readings.hpp"
#include "store/manifest.hpp"

namespace sluice {

// Small enough to be rewritten in a moment and held in memory, large enough that opening it costs little.
constexpr std::int64_t max_segment_rows = 1 << 16;

class SegmentWriter {
public:
    SegmentWriter(std::string folder, SegmentSettings settings);
    ~SegmentWriter();

    // Either pointer may be null.
    void add(const Job& job, const Summary* summary, const TelemetryReadings* telemetry);
    std::int64_t rows() const { return segment_.rows; }
    // Also if few jobs have very many nodes or long texts.
    bool is_full() const;
    // Writes what was added, which must be something, and starts afresh.
    Segment write(std::vector<std::string> fields, bool is_settled);

private:
    struct Tables;

    std::string folder_;
    SegmentSettings settings_;
    std::unique_ptr<Tables> tables_;
    Segment segment_;
    std::size_t staged_bytes_ = 0;
    std::size_t uncounted_bytes_ = 0;
};

}  // namespace sluice
