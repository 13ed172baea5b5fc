// Tells what a line is that does not belong to a dump's layout: a record of another dump, another dump's header, or
// sacct's own error. None of these may be passed over as a title, or taken for more of a job's name.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "accounting/layout.hpp"

namespace sluice {

// Whatever its columns and its delimiter.
bool looks_like_any_record(std::string_view line);

// The first line of `text` that is a record of some dump, judged by its neighbours too.
std::optional<std::string_view> find_any_record(std::string_view text);

// True for what a program says when it fails, with nothing in it that could be a record.
bool is_only_messages(std::string_view text);

// The first line of `text` in which sacct reports an error; empty if there is none.
std::string_view find_sacct_error(std::string_view text);

// In any letter case. Every header does, so this is a quick first test for one.
bool mentions_job_id(std::string_view text);

// The header with which `line` ends, as when a dump is appended to one that was cut off; empty if there is none.
std::string_view trailing_header(std::string_view line);

bool ends_in_other_header(std::string_view line, const Layout& layout);

// A warning if the dump shows that sacct may have failed; otherwise empty.
std::string warning_of_failed_dump(const File& file, const Layout& layout);

}  // namespace sluice
