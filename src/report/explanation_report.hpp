// What `sluice explain` prints: for people, or one JSON object for each job run.
#pragma once

#include <vector>

#include "base/output.hpp"
#include "base/zone.hpp"
#include "model/explanation.hpp"
#include "report/format.hpp"

namespace sluice {

// `in_full` lists every test, and not only those that decided.
void write_explanation_text(const Explanation& explanation, const Zone& zone, bool in_full, Output& output);

// In JSON or JSON Lines. A table has a row for each verdict.
void write_explanation_records(const std::vector<Explanation>& explanations, Format format, Output& output);

// Such as "hours 12 is not >= 50 (absolute_thres_hours)".
std::string text_of(const TracedCheck& check);

}  // namespace sluice
