// What `sluice explain` prints: for people, or one JSON object for each attempt.
#pragma once

#include <vector>

#include "base/output.hpp"
#include "base/zone.hpp"
#include "model/explanation.hpp"
#include "report/format.hpp"

namespace sluice {

// An array whose number is among `ids` gets one block of counts. `in_full` gives every task, section and test.
void write_explanation_text(const std::vector<Explanation>& explanations, const std::vector<std::string>& ids,
                            const Zone& zone, bool in_full, Output& output);

// In JSON or JSON Lines. A table has a row for each verdict.
void write_explanation_records(const std::vector<Explanation>& explanations, Format format, Output& output);

// Of a comparison: "12", and "50 (absolute_thres_hours)".
std::string value_text(const TracedCheck& check);
std::string limit_text(const TracedCheck& check);

}  // namespace sluice
