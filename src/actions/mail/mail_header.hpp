// Header fields as RFC 5322 and RFC 2047 want them. A line with an encoded word has at most 76 characters.
#pragma once

#include <string>
#include <string_view>

namespace sluice {

std::string subject_header(std::string_view subject);

// `name` is From, To or Reply-To, and `mailbox` is "a@b.org" or "Any name <a@b.org>".
std::string mailbox_header(std::string_view name, std::string_view mailbox);

}  // namespace sluice
