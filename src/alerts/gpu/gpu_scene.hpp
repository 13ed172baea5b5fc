// The GPUs that an alert on their present state judges: those of its nodes that were still reporting at the end.
#pragma once

#include <string>
#include <vector>

#include "alerts/alert.hpp"
#include "model/quantities.hpp"

namespace sluice {

class GpuScene {
public:
    GpuScene(const AlertContext& context, const Scope& scope) : context_{context} {
        for (const GpuState& gpu : context.gpus) {
            if (!scope.covers_node(gpu.node)) continue;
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
    std::vector<const GpuState*> gpus_;
    std::int64_t stale_ = 0;
};

}  // namespace sluice
