// Lists of resources and the other values in a cell of accounting. The quick reader must agree with the general one.
#include "base/time_reader.hpp"
#include "fuzz/target.hpp"
#include "model/job.hpp"
#include "model/quantities.hpp"
#include "model/tres.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    static const Zone zone = Zone::named("America/New_York");
    parse_step_use(bytes);
    is_tres_list(bytes);
    gpus_in_gres(bytes);
    parse_job_id(bytes);
    parse_state(bytes);
    parse_count(bytes);
    parse_duration_ms(bytes);
    TimeReader{zone}.milliseconds(bytes);

    const auto general = parse_allocation(bytes);
    const std::string line = std::string{bytes}.append("\n").append(16, '1');
    Allocation quick;
    if (!read_usual_allocation({line.data(), bytes.size()}, quick)) return;
    require(general && quick.cores == general->cores && quick.nodes == general->nodes && quick.gpus == general->gpus &&
            quick.memory_bytes == general->memory_bytes && !general->has_mig_slice && !general->has_gpu_share);
}

}  // namespace sluice
