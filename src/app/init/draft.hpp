// The sections that `sluice init` proposes, and the text of the configuration.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "app/init/site_layout.hpp"

namespace sluice {

// What a section's lowest threshold may be multiplied by. Only amounts are tuned. What counts as inefficient is fixed,
// so that no history can make a section mail an efficient user.
constexpr std::array threshold_steps{1.0, 1.5, 2.0, 3.0, 5.0, 7.0, 10.0, 15.0, 20.0, 30.0, 50.0, 100.0, 300.0, 1000.0};
constexpr std::size_t safe_step = 4;

struct DraftKey {
    std::string key;
    std::string value;
    std::string comment = {};
    double lowest = 0;  // if it is tuned, instead of the value
};

struct DraftSection {
    std::string flag;
    std::vector<std::string> clusters;
    std::vector<std::string> partitions;
    std::vector<DraftKey> keys;
    std::string lack = {};  // the measure that none of its jobs had, so that it is not enabled
    std::size_t step = safe_step;
    bool trusts_shape = false;  // a quiet partition's jobs can seem to contradict sinfo

    // For a trial run.
    AlertSection at_step(std::size_t trial_step, const std::string& name) const;
};

std::vector<DraftSection> draft_sections(const std::vector<SitePartition>& partitions, bool states_threads);

struct DraftSite {
    std::string sender;
    std::string domain;
    std::string history_folder;
    std::string smtp_server;
    Maybe threads;
    std::string basis;  // a sentence on where the thresholds come from
};

std::string config_text(const DraftSite& site, const std::vector<DraftSection>& sections);

}  // namespace sluice
