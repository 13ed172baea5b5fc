// Reads segments as batches. Only the blocks that are asked for are read, and no value is used before its block's
// checksum has matched. A stored measure is given out only if deriving it anew would give the same.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/input_path.hpp"
#include "model/batch.hpp"
#include "model/gpu_nodes.hpp"
#include "model/threads_per_core.hpp"
#include "store/manifest.hpp"

namespace sluice {

// What the run brings to a segment.
struct SegmentContext {
    GpuNodes& gpu_nodes;                           // gets the nodes on which Slurm showed GPU work
    std::optional<std::string_view> cluster = {};  // of all its jobs, if they have none of their own
    RecordId first_id = 0;
    const ThreadsPerCore* threads = nullptr;
    bool has_other_evidence = false;
};

class SegmentReader {
public:
    SegmentReader();
    ~SegmentReader();

    // Rows come in the segment's order. A job's `offset` and `record_id` follow the order in which it was ingested.
    // A batch, its jobs and their `stored` last for one call.
    void read_batches(const InputPath& input, const Segment& segment, const SegmentContext& context,
                      const std::function<void(BatchSource&)>& take);
    void read_jobs(const InputPath& input, const Segment& segment, const SegmentContext& context,
                   const std::function<void(std::span<Job>)>& take);

    // Adds the segment's GPU nodes to `context.gpu_nodes`, and gives out no job.
    void survey(const InputPath& input, const Segment& segment, const SegmentContext& context);
    // An Error unless every byte is as it was written.
    void verify(const InputPath& input, const Segment& segment);

private:
    class Source;

    Source& open(const InputPath& input, const Segment& segment, const SegmentContext& context);

    std::unique_ptr<Source> source_;  // made for the first segment, and kept for the next
};

}  // namespace sluice
