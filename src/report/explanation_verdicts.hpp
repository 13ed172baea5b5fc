// The verdicts of `sluice explain` in words.
#pragma once

#include <span>
#include <string>

#include "model/explanation.hpp"

namespace sluice {

// `in_full` lists every section and every test, and not only those that could apply and that decided.
std::string verdicts_on_job(const Explanation& job, bool in_full);

// For each section that could apply to any of an array's tasks, how many got which verdict.
std::string verdicts_on_tasks(std::span<const Explanation* const> tasks);

}  // namespace sluice
