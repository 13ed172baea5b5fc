// How many cores were allocated on each node at each moment. Slurm gives every job the energy of its whole nodes, and
// this tells how much of that is the job's: at each moment, its part of the allocated cores.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/job.hpp"

namespace sluice {

class NodeLoad {
public:
    void add(const Job& job);
    void merge(NodeLoad&& other);
    // Once all jobs are in.
    void finish();

    // Of the energy that the job's nodes used from its start to its end, its own between these two elapsed seconds.
    // Negative if its nodes are unknown, so that nothing tells whether it shared them.
    double share_of_run(const Job& job, double from_s, double to_s) const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(changes_);
    }

private:
    using Change = std::pair<std::int64_t, std::int64_t>;  // a time, and thousandths of a core
    struct Stretch {
        std::int64_t start;
        double per_core;  // 1 over the load
        double earlier;   // the integral of that up to `start`
    };

    std::map<std::string, std::vector<Change>> changes_;  // by cluster and node
    std::map<std::string, std::vector<Stretch>> stretches_;
};

}  // namespace sluice
