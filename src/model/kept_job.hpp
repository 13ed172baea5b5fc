// A job that an alert keeps for its table, with its own copy of what a row can need.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>

#include "model/suggested_request.hpp"

namespace sluice {

// What the alert worked out for the job. Each is computed on one rank and never merged, so real numbers are safe.
using Figures = std::array<double, 4>;

struct KeptJob {
    std::int64_t score = 0;
    JobOrder order;
    std::string id, user, partition, qos, state;
    std::int64_t nodes = 0, cores = 0, gpus = 0;
    std::int64_t counted_s = 0;
    Figures figures{};
    std::int64_t start = 0, elapsed_s = 0;
    Maybe number = {};                       // as `Job::slurm_number`
    std::vector<SuggestedRequest> fit = {};  // one, if letters are written
    std::string diagnosis = {};              // likewise, as the tag has it
    std::string name = {}, account = {};     // likewise
    std::string remedy = {};                 // likewise, of its first diagnosis
    Maybe memory_bytes = {};                 // likewise, as allocated
    std::vector<std::string> texts = {};     // those that the query asked for

    const std::string& cluster() const { return order.cluster; }
    // Of a heterogeneous job, whose number and the component's offset are then in `order`.
    bool is_component() const { return id.find('+') != std::string::npos; }
    bool is_task() const { return contains(id, "_"); }
    double hours() const { return static_cast<double>(counted_s) / 3600; }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(score, texts, order, id, user, partition, qos, state, nodes, cores, gpus, counted_s, figures, start,
                elapsed_s, number, fit, diagnosis, name, account, remedy, memory_bytes);
    }
};

// In sacct's order.
inline bool is_earlier(const KeptJob& a, const KeptJob& b) {
    return std::tie(a.order, a.id, a.user, a.counted_s) < std::tie(b.order, b.id, b.user, b.counted_s);
}

}  // namespace sluice
