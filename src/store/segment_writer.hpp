// Collects jobs as columns, and writes them as one segment.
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
    SegmentWriter(std::string folder, bool deflates);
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
    bool deflates_;
    std::unique_ptr<Tables> tables_;
    Segment segment_;
};

}  // namespace sluice
