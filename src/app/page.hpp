// The sections that a run adds for the HTML page, and the page's data from their findings.
#pragma once

#include <optional>

#include "engine/request.hpp"
#include "engine/run.hpp"
#include "report/page_data.hpp"

namespace sluice {

// The jobs must have been chosen.
void add_page_sections(RunSpec& spec);

// It takes those sections' findings out of the outcome. Nothing, if the run had none.
std::optional<PageData> take_page_data(Outcome& outcome, const RunSpec& spec, std::optional<Window> period);

}  // namespace sluice
