// The nodes on which Slurm's gres/gpuutil has shown work. It reads 0 for good under untyped MIG and after an error of
// the driver, so its 0 means idle only on these.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "model/job.hpp"

namespace sluice {

// Nodes by cluster.
class NodeSet {
public:
    void add_nodes_of(const Job& job);
    // False if the job's nodes are unknown.
    bool has_nodes_of(const Job& job) const;
    bool includes(const NodeSet& other) const;
    void merge(NodeSet&& other);

    // As a store keeps them: for each node that `known` lacks, its cluster and its name, each ending in NUL.
    std::string list_without(const NodeSet& known) const;
    // `cluster` stands for the one in the list.
    void add_list(std::string_view list, std::optional<std::string_view> cluster);

    template <class Archive>
    void serialize(Archive& archive) {
        archive(by_cluster_);
    }

private:
    std::map<std::string, std::set<std::string, std::less<>>, std::less<>> by_cluster_;
};

// A run first believes every 0 and notes where it did, so that it need read its input again only if it was wrong.
class GpuNodes {
public:
    // For every job of the input. One on several nodes does not tell on which of them Slurm saw its work.
    void learn_from(const Job& job) {
        if (job.accounted.gpu_peak_ppm > 0 && job.nodes <= 1) shown_.add_nodes_of(job);
    }

    bool could_show_work_of(const Job& job);

    // For a segment, which keeps these two lists so that no row need be read for them.
    std::string shown_list() const { return shown_.list_without({}); }
    std::string believed_list() const { return believed_.list_without(shown_); }
    void add_shown(std::string_view list, std::optional<std::string_view> cluster) { shown_.add_list(list, cluster); }
    // Whether `could_show_work_of` holds for jobs on those nodes.
    bool believe(std::string_view list, std::optional<std::string_view> cluster);

    bool has_believed_too_much() const { return !shown_.includes(believed_); }
    // From now on, only what has been shown counts.
    void stop_believing() { is_complete_ = true; }

    void merge(GpuNodes&& other) {
        shown_.merge(std::move(other.shown_));
        believed_.merge(std::move(other.believed_));
    }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(shown_, believed_);
    }

private:
    NodeSet shown_;
    NodeSet believed_;
    bool is_complete_ = false;
};

}  // namespace sluice
