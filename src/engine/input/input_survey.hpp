// What a record's meaning takes from the rest of the input: on which nodes Slurm sees GPU work, and how far each dump
// saw. Both are known only when all has been read, so a run first assumes the usual, and reads again if it was wrong.
#pragma once

#include <map>

#include <set>
#include <string>
#include "model/gpu_nodes.hpp"

namespace sluice {

struct InputSurvey {
    struct Dump {
        Maybe horizon;  // the latest moment that any of its records speaks of
        bool has_waiting_jobs = false;

        template <class Archive>
        void serialize(Archive& archive) {
            archive(horizon, has_waiting_jobs);
        }
    };

    GpuNodes gpu_nodes;
    std::map<std::uint32_t, Dump> dumps;  // by file
    std::set<std::string> refuted;        // the names of the dumps whose layout turned out wrong

    void merge(InputSurvey&& other) {
        gpu_nodes.merge(std::move(other.gpu_nodes));
        refuted.merge(other.refuted);
        for (const auto& [file, dump] : other.dumps) {
            keep_max(dumps[file].horizon, dump.horizon);
            dumps[file].has_waiting_jobs |= dump.has_waiting_jobs;
        }
    }

    // Whether some job was taken to be still waiting at a time that its dump did not see.
    bool has_waiting_jobs_unseen_at(std::int64_t time) const {
        return std::any_of(dumps.begin(), dumps.end(), [&](const auto& entry) {
            return entry.second.has_waiting_jobs && entry.second.horizon < time;
        });
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(gpu_nodes, dumps, refuted);
    }
};

}  // namespace sluice
