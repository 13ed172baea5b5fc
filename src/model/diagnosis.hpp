// Why a job's GPUs did less than they could, as far as its profile shows it. A bin without samples shows nothing.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "model/profile.hpp"

namespace sluice {

class MeasuredJob;

struct Diagnosis {
    enum class Kind : std::uint8_t { idle_start, idle_end, some_idle_gpus, starved_gpus, low_sm, stalled };

    Kind kind = Kind::idle_start;
    std::int64_t gpu_s = 0;  // at stake
    std::int64_t span_s = 0;
    std::int64_t gpus = 0;  // that it is about
    std::int64_t all_gpus = 0;
    // Means over that span and those GPUs.
    std::int64_t utilization_ppm = 0;
    std::int64_t sm_ppm = 0;
    Maybe busy_millicores = {};  // in the busiest bin of an idle start or end

    // Such as "its GPU sat idle for the last 9.0h (9.0 GPU-hours)".
    std::string clause() const;
    // A sentence.
    std::string remedy() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(kind, gpu_s, span_s, gpus, all_gpus, utilization_ppm, sm_ppm, busy_millicores);
    }
};

inline constexpr std::array all_diagnoses{Diagnosis::Kind::idle_start,     Diagnosis::Kind::idle_end,
                                          Diagnosis::Kind::some_idle_gpus, Diagnosis::Kind::starved_gpus,
                                          Diagnosis::Kind::low_sm,         Diagnosis::Kind::stalled};

// The one with most hours at stake comes first.
using Diagnoses = std::vector<Diagnosis>;

// What a diagnosis needs besides the profile.
struct ProfiledJob {
    enum class Ending : std::uint8_t {
        none,
        completed,
        stopped,      // by its limit, its owner or an error
        interrupted,  // by Slurm or a node, so it may have had more GPU work to do
    };

    Ending ending = Ending::completed;
    std::int64_t nodes = 1;
    std::int64_t whole_cores = 0;
    Maybe cpu_ppm = {};  // the mean over the job

    static ProfiledJob of(const MeasuredJob& job);
};

Diagnoses diagnose(const JobProfile& profile, const ProfiledJob& run);
// Empty without a profile.
Diagnoses diagnose(const MeasuredJob& job);

// Null if there is none of that kind.
const Diagnosis* find_diagnosis(const Diagnoses& diagnoses, Diagnosis::Kind kind);

// With a capital and a full stop.
std::string as_sentence(std::string clause);

// Such as "9.0 GPU-hours".
std::string gpu_hours_text(std::int64_t gpu_s);

}  // namespace sluice
