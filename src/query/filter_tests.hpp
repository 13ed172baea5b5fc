// Filters as tests on columns, so that they are run, skipped over and explained like any other.
#pragma once

#include "model/filter.hpp"
#include "query/test.hpp"

namespace sluice {

// The cheapest first.
std::vector<Test> filter_tests(const Filter& filter);

// As `has_id_among`, but a store looks only at the chunks that can hold one of the jobs.
Expr has_id_in(const std::vector<std::string>& ids);

}  // namespace sluice
