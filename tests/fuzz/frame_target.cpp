// What one rank takes from another: a frame, and in it a message of the kind that its topic picks.
#include "engine/input/job_reader.hpp"
#include "exchange/frame.hpp"
#include "exchange/wire.hpp"
#include "fuzz/target.hpp"
#include "query/groups.hpp"
#include "telemetry/telemetry_file.hpp"

namespace sluice {
namespace {

template <class Message>
void read_back(std::string_view payload) {
    const std::string again = to_bytes(from_bytes<Message>(payload));
    require(to_bytes(from_bytes<Message>(again)) == again);
}

}  // namespace

void fuzz(std::string_view bytes) {
    const Frame frame = decode_frame(bytes);
    if (frame.version == 0) return;
    require(encode_frame(frame) == bytes);
    switch (frame.topic % 7) {
        case 0: return read_back<std::vector<TelemetryFile>>(frame.payload);
        case 1: return read_back<JobsByNode>(frame.payload);
        case 2: return read_back<FileReport>(frame.payload);
        case 3: return read_back<Sums>(frame.payload);
        case 4: return read_back<WorkPlan>(frame.payload);
        case 5: return read_back<ReadTotals>(frame.payload);
        default: return read_back<Groups>(frame.payload);
    }
}

}  // namespace sluice
