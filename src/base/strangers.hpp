// Which of the files in a folder or an archive plainly hold no records: a README, a script, an image.
//
// To pass over records would be the worst fault, so it takes proof from both the name and the content. That no reader
// understands a file is none: a dump without a header, a damaged one, and the error that sacct left in place of one all
// go to their reader, which says what is wrong.
#pragma once

#include <string>

#include "base/input_path.hpp"

namespace sluice {

// Such as "it is a script". Empty if it may hold records, or cannot be read.
std::string why_no_records(const InputPath& input);

}  // namespace sluice
