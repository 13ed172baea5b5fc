#include "model/readings.hpp"

namespace sluice {
namespace {

// A reason goes with its figure. Where there is neither, any reason is better than none.
bool take_reason(Unmeasured& own, Unmeasured other, bool takes_figure, bool has_figure) {
    const bool takes = takes_figure || (!has_figure && own == Unmeasured::none && other != Unmeasured::none);
    if (takes) own = other;
    return takes;
}

}  // namespace

bool TelemetryReadings::improve(const TelemetryReadings& other) {
    const bool learns_of_work = other.gpu_unmeasured == Unmeasured::contradicted && !gpus.empty();
    const bool takes_gpus = other.coverage_ppm > coverage_ppm || (other.coverage_ppm == coverage_ppm && learns_of_work);
    const bool takes_cpu = other.cpu && (!cpu || (cpu->is_partial && other.cpu->used_ms > cpu->used_ms) ||
                                         (cpu->is_partial && !other.cpu->is_partial));
    const bool takes_memory = other.memory_bytes > memory_bytes;
    const bool takes_traffic = other.sent_bytes > sent_bytes;
    if (takes_gpus) {
        gpus = other.gpus;
        profile = other.profile;
        coverage_ppm = other.coverage_ppm;
        gpu_energy_joules = other.gpu_energy_joules;
    }
    if (takes_cpu) cpu = other.cpu;
    if (takes_memory) {
        memory_bytes = other.memory_bytes;
        memory_includes_cache = other.memory_includes_cache;
    }
    const bool takes_work = other.gpu_work_ms > gpu_work_ms;
    if (takes_work) gpu_work_ms = other.gpu_work_ms;
    const bool takes_gpu_reason = take_reason(gpu_unmeasured, other.gpu_unmeasured, takes_gpus, !gpus.empty());
    const bool takes_cpu_reason = take_reason(cpu_unmeasured, other.cpu_unmeasured, takes_cpu, cpu.has_value());
    if (takes_traffic) {
        sent_bytes = other.sent_bytes;
        received_bytes = other.received_bytes;
        traffic_is_by_cards = other.traffic_is_by_cards;
    }
    return takes_gpus || takes_cpu || takes_memory || takes_traffic || takes_work || takes_gpu_reason ||
           takes_cpu_reason;
}

}  // namespace sluice
