// What the jobs of one slurmdbd archive depend on besides that file: its steps, and the names of its ids.
// It holds nothing that the file does not use, so it stays small, and the same while the folder grows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/input_path.hpp"

namespace sluice {

struct StepArchive {
    InputPath input;
    std::uint64_t size = 0;
    std::int64_t written = 0;
    // It has the steps that started in [from, to] and had ended when it was written. From Slurm 23.02 on, it has
    // those that ended in that time.
    std::int64_t from = 0;
    std::int64_t to = 0;
    bool is_cut_by_end = false;
    bool covers_its_time = true;  // else other files of that time are missing
    bool may_hold_steps = true;   // else it only shows that none of these jobs' steps started then

    template <class Archive>
    void serialize(Archive& archive) {
        archive(input, size, written, from, to, is_cut_by_end, covers_its_time, may_hold_steps);
    }
};

struct ArchiveLayout {
    std::vector<StepArchive> steps;  // by `from`
    // Lines of "id name", which take a fraction of a map's memory on every rank.
    std::string users;
    std::string qos;
    std::string tres;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(steps, users, qos, tres);
    }
};

}  // namespace sluice
