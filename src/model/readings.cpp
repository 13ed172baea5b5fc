#include "model/readings.hpp"

namespace sluice {

bool TelemetryReadings::improve(const TelemetryReadings& other) {
    const bool takes_gpus = other.coverage_ppm > coverage_ppm;
    const bool takes_cpu = other.cpu && (!cpu || (cpu->is_partial && other.cpu->used_ms > cpu->used_ms) ||
                                         (cpu->is_partial && !other.cpu->is_partial));
    const bool takes_memory = other.memory_bytes > memory_bytes;
    const bool takes_traffic = other.sent_bytes > sent_bytes;
    if (takes_gpus) {
        gpus = other.gpus;
        coverage_ppm = other.coverage_ppm;
        gpu_energy_joules = other.gpu_energy_joules;
    }
    if (takes_cpu) cpu = other.cpu;
    if (takes_memory) memory_bytes = other.memory_bytes;
    if (takes_traffic) {
        sent_bytes = other.sent_bytes;
        received_bytes = other.received_bytes;
        traffic_is_by_cards = other.traffic_is_by_cards;
    }
    return takes_gpus || takes_cpu || takes_memory || takes_traffic;
}

}  // namespace sluice
