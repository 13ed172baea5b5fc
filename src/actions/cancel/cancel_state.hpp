// What --cancel-zero-gpu-jobs remembers between runs, for one section, and what is due next.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "alerts/gpu/cancel_rules.hpp"
#include "model/finding.hpp"

namespace sluice {

enum class Stage : std::uint8_t { first_warning, second_warning, cancel, sliding_warning, sliding_cancel };

// As in the state file, and after "email_file_" in the configuration.
constexpr std::array<std::string_view, 5> stage_names{"first_warning", "second_warning", "cancel", "sliding_warning",
                                                      "sliding_cancel"};

constexpr std::string_view name_of(Stage stage) {
    return stage_names[static_cast<std::size_t>(stage)];
}

constexpr bool is_sliding(Stage stage) {
    return stage >= Stage::sliding_warning;
}

constexpr bool is_cancel(Stage stage) {
    return stage == Stage::cancel || stage == Stage::sliding_cancel;
}

class CancelState {
public:
    // An Error if a file in `folder` cannot be read: without it, nobody can be known to have been warned, or not.
    // JDS names the sliding cache by cluster and partitions alone. The first section to claim it gets it.
    CancelState(const std::string& folder, const Finding& finding, bool slides, std::set<std::string>& claimed_caches);

    // What would be done to the job now, if it is idle.
    std::optional<Stage> due(const KeptJob& job, const CancelRules& rules, std::int64_t now) const;
    // A run was killed while it sent this warning, so it can neither be repeated nor relied on.
    bool is_in_doubt(const KeptJob& job, Stage stage) const;

    // Of a job whose sliding window is due to cancel it.
    std::int64_t checked_at(const KeptJob& job) const { return checks_.at(job.id).time; }

    void note_busy(const KeptJob& job, Stage stage, std::int64_t now);
    void note_begun(const KeptJob& job, Stage stage, std::int64_t now);
    void note_done(const KeptJob& job, Stage stage, std::int64_t now, std::int64_t idle_gpus);

    // Forgets, after a month, the jobs that are no longer among `running`.
    void prune(const std::vector<KeptJob>& running, std::int64_t now);
    void save() const;

private:
    // The last step taken for a job.
    struct Step {
        Stage stage = Stage::first_warning;
        bool is_done = false;
        std::int64_t time = 0;
        std::int64_t elapsed_s = 0;
    };

    // A row of JDS's sliding cache.
    struct Check {
        std::int64_t time = 0;
        std::int64_t idle_gpus = 0;  // above 0: the user was warned at `time`
    };

    std::optional<Stage> due_in_fixed_window(const KeptJob& job, const CancelRules& rules, bool& is_waiting) const;

    std::string steps_path_;
    std::string checks_path_;
    std::map<std::string, Step> steps_;
    std::map<std::string, Check> checks_;
};

}  // namespace sluice
