// Slurm's notices between `sluice mailprog` and the few workers that send them: one file each, in a folder that only
// this user can enter. Locks are the kernel's, so a worker that is killed holds none.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace sluice {

// No member holds a line break.
struct SlurmNotice {
    std::int64_t written = 0;
    std::string address;
    std::string subject;
    std::string cluster;
    std::string user;
    std::string job_id;  // empty unless it is to have a summary
};

class NoticeSpool {
public:
    // Makes the folder. An Error if it is not this user's alone.
    explicit NoticeSpool(std::string folder);

    void add(const SlurmNotice& notice) const;
    // Their paths, the oldest first.
    std::vector<std::string> waiting() const;
    // The right to be a worker, for as long as the file is open. None if there are enough.
    std::optional<File> take_slot() const;
    File open_log() const;

    // The right to send this one. None if another worker has it, or it has gone.
    static std::optional<File> claim(const std::string& path);
    static SlurmNotice read(const File& claimed);

private:
    std::string folder_;
};

}  // namespace sluice
