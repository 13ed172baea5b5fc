// What `sluice JOBID` and `sluice me` print. On 80 columns a job takes at most 25 lines, and a group or a week 45.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/output.hpp"
#include "base/zone.hpp"
#include "model/review.hpp"
#include "report/format.hpp"
#include "report/terminal.hpp"

namespace sluice {

std::string job_review_text(const JobReview& review, const Zone& zone, const Terminal& terminal);
std::string array_review_text(const GroupReview& review, const Terminal& terminal);
// `title` says whose jobs they are, and of what time.
void write_name_reviews(std::span<const GroupReview> reviews, const std::string& title, const Terminal& terminal,
                        Output& output);

// One flat record for each. The keys of jobs, or of groups, are there if any review is of that sort.
void write_review_records(std::span<const Review> reviews, Format format, Output& output);

// For the texts above.
// The start of a user's text, printable.
std::string shortened(std::string_view text, std::size_t most_bytes);
// Broken between words to fit the terminal, or else 80 columns. Each line ends with a newline.
std::string wrapped(std::string_view text, std::string_view indent, const Terminal& terminal);
std::string percent_text(double ppm);
// Empty if there are no lines.
std::string request_text(std::string_view heading, const std::vector<std::string>& lines);

}  // namespace sluice
