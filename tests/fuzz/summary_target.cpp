// A Jobstats summary, both as AdminComment has it and as JSON, on which the two readers of that must agree.
#include "exchange/wire.hpp"
#include "fuzz/judging.hpp"
#include "fuzz/target.hpp"
#include "jobstats/summary_json.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    Job job;
    job.elapsed_s = max_elapsed_s;
    job.admin_comment = bytes;
    Judge judge;
    judge(job);

    const std::string padded = std::string{bytes}.append(json_padding_bytes, '\0');
    const std::string_view json{padded.data(), bytes.size()};
    static SummaryJson quick, general;
    judge.given = general.read_any(json);
    if (judge.given && !judge.given->nodes.empty()) judge(job);
    const Summary* usual = quick.read_usual(json);
    require(!usual || (judge.given && to_bytes(usual->nodes) == to_bytes(judge.given->nodes) &&
                       to_bytes(usual->gpus) == to_bytes(judge.given->gpus)));
}

}  // namespace sluice
