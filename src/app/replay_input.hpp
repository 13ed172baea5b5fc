// What the earlier weeks of a replay read. Dumps are copied once into a temporary store, of which each week reads only
// its own segments. A store and a live sacct give a week at a time as they are.
#pragma once

#include <optional>
#include <string>

#include "base/temporary_folder.hpp"
#include "engine/run.hpp"

namespace sluice {

// Also throws if a signal has come, so that the temporary store is removed before the process ends.
Progress stopping_on_signal(Progress progress);

class ReplayInput {
public:
    explicit ReplayInput(Request request) : request_{std::move(request)} {}

    // On rank 0 and its threads, while any other ranks wait. If TMPDIR cannot take the store, the dumps stay the input.
    void copy_dumps_to_store(Link& link, const Progress& progress);

    Request& request() { return request_; }
    // Empty unless the store could not be made.
    const std::string& warning() const { return warning_; }

private:
    Request request_;
    std::optional<TemporaryFolder> folder_;
    std::string warning_;
};

}  // namespace sluice
