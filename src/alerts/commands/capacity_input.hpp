// What `sluice capacity` knows besides the jobs.
#pragma once

#include "model/inventory.hpp"
#include "model/selection.hpp"

namespace sluice {

struct CapacityInput {
    Inventory inventory;
    // As typed. The run itself reads all of a cluster's jobs, since those that a filter leaves out still held hardware.
    Selection asked;
    Window span{0, open_end};  // the window, less the time that has not come or that a store has not fetched

    // These stay on rank 0.
    std::optional<Window> jobs_span = {};  // of any input but sacct's own answer
    bool has_all_jobs = false;             // so that a cluster without any was idle, rather than left out
    bool hides_jobs = false;               // Slurm showed only the caller's
    bool lacks_node_lists = false;         // so that no inventory would help
    bool is_saved = false;                 // the nodes came with the input, and not from this machine's sinfo

    template <class Archive>
    void serialize(Archive& archive) {
        archive(inventory, asked, span);
    }
};

}  // namespace sluice
