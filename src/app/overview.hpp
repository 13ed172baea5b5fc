// Bare `sluice`: one screen of totals, the worst wasters of GPUs and of CPUs, and what to type next.
#pragma once

#include "app/command_line.hpp"
#include "report/plain_table.hpp"

namespace sluice {

// Two questions for `top`, of GPUs and of CPUs.
std::vector<AlertSection> overview_sections();

// `findings` are their answers.
void write_overview(std::vector<Finding> findings, const CommandLine& line, const ReportContext& context,
                    const Terminal& terminal, Output& output);

}  // namespace sluice
