// Tells whether anything in the run would look at a job's use, so that nothing is fetched in vain.
#pragma once

#include <algorithm>
#include <vector>

#include "alerts/scope.hpp"
#include "engine/request.hpp"
#include "model/job.hpp"

namespace sluice {

class Interest {
public:
    Interest(const RunSpec& spec, bool in_running_jobs) : spec_{spec} {
        for (const AlertSection& alert : spec.alerts) {
            if (!alert.needs_measures(spec.context) || (in_running_jobs && !alert.section.flag("include_running_jobs")))
                continue;
            scopes_.emplace_back(alert.section);
        }
    }

    bool looks_at(const Job& recorded) const {
        const Selection& selection = spec_.selection;
        if (!selection.selects(recorded)) return false;
        const Job job = selection.renamed(recorded);
        return spec_.lists_jobs() || selection.filter.tests_measures() || has_id_among(job, spec_.explained_ids) ||
               std::any_of(scopes_.begin(), scopes_.end(), [&](const Scope& scope) { return scope.covers(job); });
    }

    // And it has no summary of its own.
    bool wants(const Job& job) const {
        return job.ran() && job.slurm_number() && !is_summary_text(job.admin_comment) && looks_at(job);
    }

private:
    const RunSpec& spec_;
    std::vector<Scope> scopes_;
};

}  // namespace sluice
