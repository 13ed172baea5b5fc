// A spool as it stands, and the same bytes as records under checksums that are right. Four = part the records.
#include "fuzz/reducing.hpp"
#include "fuzz/target.hpp"
#include "telemetry/spool/spool_layout.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    const SpoolLayout layout{SpoolLayout::most_segment_bytes / 32, 7};
    std::string spool = layout.header() + layout.segment_header(1);
    std::vector<std::string_view> records;
    split(bytes, "====", records);
    for (const std::string_view record : records) spool += layout.frame(1, record);
    reduce_bytes(spool);
    if (bytes.starts_with("SLUICESPOOL")) reduce_bytes(bytes);
}

}  // namespace sluice
