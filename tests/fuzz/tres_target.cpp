// Lists of resources and the other values in a cell of accounting. The quick reader must agree with the general one.
#include "accounting/usual_values.hpp"
#include "base/time_reader.hpp"
#include "fuzz/target.hpp"
#include "model/job.hpp"
#include "model/quantities.hpp"
#include "model/tres.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    parse_step_use(bytes);
    is_tres_list(bytes);
    gpus_in_gres(bytes);
    parse_job_id(bytes);
    parse_state(bytes);
    parse_count(bytes);
    parse_duration_ms(bytes);
    TimeReader{new_york()}.milliseconds(bytes);

    const std::string line = std::string{bytes}.append("\n").append(16, '1');
    const std::string_view cell{line.data(), bytes.size()};
    if (const Maybe ms = usual_duration_ms(cell)) require(ms == parse_duration_ms(bytes));
    if (const Maybe size = usual_size_bytes(cell)) require(size == parse_size_bytes(bytes, 1));
    if (JobId id; read_usual_job_id(cell, id)) {
        const auto parsed = parse_job_id(bytes);
        require(parsed && parsed->same_job(id) && parsed->is_step == id.is_step &&
                parsed->step_number == id.step_number);
    }
    if (StepUse use; read_usual_step_use(cell, use)) {
        const auto parsed = parse_step_use(bytes);
        require(parsed && parsed->cpu_ms == use.cpu_ms && parsed->memory_bytes == use.memory_bytes &&
                parsed->gpu_memory_bytes == use.gpu_memory_bytes && parsed->gpu_peak_ppm == use.gpu_peak_ppm);
    }

    const auto general = parse_allocation(bytes);
    Allocation quick;
    if (!read_usual_allocation(cell, quick)) return;
    require(general && quick.cores == general->cores && quick.nodes == general->nodes && quick.gpus == general->gpus &&
            quick.memory_bytes == general->memory_bytes && !general->has_mig_slice && !general->has_gpu_share);
}

}  // namespace sluice
