// Student's t distribution, for whole degrees of freedom from 1 up.
#pragma once

#include <cstddef>

namespace sluice {

// The chance that a draw is further from 0 than `t`.
double student_tails(double t, std::size_t freedom);
// The `t` whose tails hold this chance.
double student_bound(double tails, std::size_t freedom);

}  // namespace sluice
