// Two kinds of record claim time that another record has too. This takes it from them as they are read, so that hours
// add up over all records.
#pragma once

#include "base/zone.hpp"
#include "model/job.hpp"

namespace sluice {

// `zone` is that of the dump. Without `tells_runs_by_submit`, a resized job's records are one attempt and stay as they
// are.
void drop_shared_time(Job& job, const Zone& zone, bool tells_runs_by_submit);

}  // namespace sluice
