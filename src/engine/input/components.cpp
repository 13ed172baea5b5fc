#include "engine/input/components.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "engine/input/job_reader.hpp"
#include "engine/input/work_plan.hpp"

namespace sluice {

void scan_for_components(const Request& request, const JobNumbers& leaders,
                         const std::function<void(const Job&)>& visit) {
    const Tick tick = [](std::uint64_t /*bytes*/) {};
    // Asked for by its leader's number, a heterogeneous job comes whole.
    if (request.is_live())
        return for_each_job(Sacct{request.sacct_timeout_s, tick}.jobs_numbered(leaders, false), tick, visit);

    if (std::any_of(request.inputs.begin(), request.inputs.end(), is_stream)) return;
    InputResolver resolver;
    const AccountingInputs inputs = open_inputs(request.inputs, resolver, tick);
    // A visit cannot be taken back, so each dump's layout is made sure of first.
    DumpNames all;
    for (const InputPath& input : inputs.files) all.insert(input.name);
    const WorkPlan work = plan_work(request, inputs, 1, tick, all);
    JobReader{work, std::nullopt, request.spec.dump_zone(), tick}.read(
        [&](const Job& job, RecordId /*record_id*/) { visit(job); });
}

}  // namespace sluice
