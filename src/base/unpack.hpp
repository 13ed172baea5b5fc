// The members of a tar or zip file, each as an input of its own, found in one pass over the archive.
//
// A member of a plain tar file is read where it lies. Any other is copied to the end of one nameless file in TMPDIR, so
// a path that an archive names is never more than text.
#pragma once

#include <optional>
#include <vector>

#include "base/input_path.hpp"

namespace sluice {

// Judged by content. False for a file that cannot be read, whose reader will say why.
bool is_archive(const InputPath& input);

// The members in the order of a folder's files, with those of the archives among them. Links and hidden folders are
// `passed_over`. `copies` is made when it is first needed. A spreadsheet, and an archive past a limit, are an Error.
std::vector<InputPath> unpack(const InputPath& input, std::optional<File>& copies, const Tick& tick);

}  // namespace sluice
