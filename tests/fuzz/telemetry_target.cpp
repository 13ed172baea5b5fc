// Every form of telemetry that is text, and an exporter's answer as the collector takes it.
#include "collector/scrape.hpp"
#include "fuzz/reducing.hpp"
#include "fuzz/target.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    static const MetricTable table{{}, "table"};
    GpusInPercent in_percent;
    Scrape scrape{table, "exporter", in_percent};
    if (scrape.take(bytes.substr(0, bytes.size() / 2))) scrape.take(bytes.substr(bytes.size() / 2));
    SpoolRecord record;
    record.time_ms = 1;
    record.node = "n1";
    scrape.end(true);
    scrape.add_to(record);
    require(decode_record(encode_record(record), record));
    reduce_bytes(bytes);
}

}  // namespace sluice
