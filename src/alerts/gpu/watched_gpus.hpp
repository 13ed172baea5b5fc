// The GPUs that an alert on their present state judges: those of its nodes that were still reporting at the end.
#pragma once

#include <string>
#include <vector>

#include "alerts/alert.hpp"
#include "model/host_list.hpp"
#include "model/quantities.hpp"

namespace sluice {

class WatchedGpus {
public:
    WatchedGpus(const AlertContext& context, const Scope& scope, const Filter& of_section)
        : context_{context}, filters_{&context.filter, &of_section} {
        for (const GpuState& gpu : context.gpus) {
            const std::vector<std::string>& nodes = context.filter.nodes;
            if (!scope.covers_node(gpu.node) ||
                (!nodes.empty() && std::ranges::count(nodes, node_key(gpu.node), node_key) == 0))
                continue;
            if (is_fresh(gpu.last_seen, context)) {
                gpus_.push_back(&gpu);
            } else {
                ++stale_;
            }
        }
    }

    // Logs that are copied to where they are read can be an hour behind.
    static bool is_fresh(std::int64_t last_seen, const AlertContext& context) {
        return last_seen >= context.gpus_as_of - hour_s;
    }

    const std::vector<const GpuState*>& gpus() const { return gpus_; }
    // Whether the filters let through what has no job, and only this user if any.
    bool admits_without_job(std::string_view user) const {
        return std::ranges::all_of(filters_, [&](const Filter* each) {
            Filter rest = *each;
            rest.nodes.clear();
            if (is_listed(rest.users, user)) rest.users.clear();
            return rest.is_empty();
        });
    }
    // Jobs from before it are not known.
    Maybe start() const { return context_.window ? Maybe{context_.window->start} : Maybe{}; }
    bool jobs_reach(std::int64_t time) const { return context_.jobs_known_until >= time - context_.max_gap_s; }

    std::string why_empty(const std::string& otherwise) const {
        if (!gpus_.empty()) return otherwise;
        if (stale_ > 0) return "no GPU has a sample in the last hour of the window; see --now";
        return "it needs --telemetry with time stamps, or device ranks";
    }

private:
    const AlertContext& context_;
    std::array<const Filter*, 2> filters_;
    std::vector<const GpuState*> gpus_;
    std::int64_t stale_ = 0;
};

}  // namespace sluice
