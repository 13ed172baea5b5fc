// An answer of Prometheus, and its way through the reader of exporter text when it was saved as a log.
#include <cmath>

#include "engine/prometheus/scrapes.hpp"
#include "fuzz/reducing.hpp"
#include "fuzz/target.hpp"
#include "prometheus/reply.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    const auto reply = parse_reply(std::string{bytes});
    if (!reply) return;
    for (const TimeSeries& series : reply->series) {
        node_of(series);
        // No label can start a line of its own.
        require(labels_text(series).find('\n') == std::string::npos);
        for (const TimeSeries::Sample& sample : series.samples) require(std::isfinite(sample.value));
    }
    reduce_bytes(bytes,
                 [](const TelemetryFile& log, const TelemetrySettings& settings, Reducer& reducer, const Tick& tick) {
                     const auto reader =
                         exporter_text_reader({reducer, log.node, log.fields, settings.zone}, settings.metrics, tick);
                     read_saved_answer(log, *reader, tick);
                     reader->finish();
                 });
}

}  // namespace sluice
