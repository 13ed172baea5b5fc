// The forms of GPU logs that sluice knows by sight and does not read, each with the command that would do.
#pragma once

#include <string_view>

namespace sluice {

// An Error that starts with `file`, if `head` is the start of such a log.
void refuse_unread_form(std::string_view file, std::string_view head);

}  // namespace sluice
