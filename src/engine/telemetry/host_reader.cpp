#include "engine/telemetry/host_reader.hpp"

#include <memory>

#include "base/error.hpp"
#include "engine/prometheus/scrapes.hpp"
#include "engine/prometheus/server_reader.hpp"
#include "model/host_list.hpp"
#include "store/slurm_profile.hpp"
#include "telemetry/telemetry_file.hpp"

namespace sluice {
namespace {

void reduce_profile(const TelemetryFile& log, Reducer& reducer) {
    if (log.input.member)
        fail("{} is an HDF5 file, which is not read within an archive; unpack it first", log.input.name);
    const Profile profile = read_profile(log.input.path, log.input.name);
    for (const ProfiledStep& step : profile.steps) {
        NodeSums sums;
        sums.node = node_key(step.node);
        sums.part = step.step;
        sums.first_ms = step.first_s ? *step.first_s * 1000 : no_time;
        sums.last_ms = step.last_s ? *step.last_s * 1000 : no_time;
        sums.period_ms = step.period_s * 1000;
        sums.cpu_ms = step.cpu_ms;
        sums.peak_bytes = step.peak_bytes;
        sums.gpu_busy_ms = step.gpu_busy_ms;
        sums.gpu_peak_bytes = step.gpu_peak_bytes;
        reducer.add_profile(profile.job, std::move(sums), step.samples);
    }
}

}  // namespace

HostReader host_reader() {
    return [server = std::make_shared<ServerReader>()](const TelemetryFile& log, const TelemetrySettings& settings,
                                                       Reducer& reducer, const Tick& tick) {
        if (log.format == TelemetryFormat::profile) {
            reduce_profile(log, reducer);
            return tick(log.size);
        }
        const auto reader = exporter_text_reader({reducer, log.node, log.fields, settings.zone, log.is_node_given},
                                                 settings.metrics, tick);
        if (log.part) {
            server->read(log, *reader, tick);
        } else {
            read_saved_answer(log, *reader, tick);
        }
        reader->finish();
    };
}

}  // namespace sluice
