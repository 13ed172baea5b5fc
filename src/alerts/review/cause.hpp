// What went wrong with one job, if anything. Its use is held against it only if that was measured, for long enough.
#pragma once

#include <string>

#include "model/review.hpp"

namespace sluice {

// In less time than this, starting up can be most of what a job does.
constexpr std::int64_t least_judged_s = 300;

// Of the same job, before it was requeued or resized.
struct EarlierAttempts {
    std::int64_t count = 0;
    std::int64_t elapsed_s = 0;
    Maybe node_memory_gib = {};  // the most that one of them needed
};

// It makes no text, and so is cheap enough for each task of a large array.
Cause cause_of(const ReviewedJob& job, const EarlierAttempts& earlier);

// One sentence. Of a job that did not complete, it also tells what the job had wasted until then.
std::string sentence_on(const ReviewedJob& job, const EarlierAttempts& earlier);

}  // namespace sluice
