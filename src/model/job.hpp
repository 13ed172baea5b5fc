// One attempt of one job, as accounting records it. Its text belongs to the reader and lasts for one callback.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <vector>
#include "base/numbers.hpp"
#include "model/unmeasured.hpp"

namespace sluice {

// Bounds on a record's figures, far above real ones, under which cores x milliseconds fits 64 bits.
constexpr std::int64_t max_elapsed_s = 400'000'000;
constexpr std::int64_t max_count = 20'000'000;

// A dump that saw something this lately counts as one of the present, since a cluster may be quiet for hours.
constexpr std::int64_t fresh_dump_s = 86'400;

// Utilization is kept in parts per million.
constexpr std::int64_t full_ppm = 1'000'000;
constexpr std::int64_t percent_ppm = full_ppm / 100;

// "7", "15_3", "16+1" or "45_[4-20%2]", perhaps with a step such as ".batch".
struct JobId {
    enum class Kind : std::uint8_t { plain, array_task, component, array_range };

    std::int64_t number = 0;
    std::int64_t index = 0;  // the array task, the heterogeneous component, or a range's first task
    Kind kind = Kind::plain;
    bool is_step = false;
    Maybe step_number = {};  // of a step that srun started, unlike .batch and .extern

    bool same_job(const JobId& other) const {
        return number == other.number && index == other.index && kind == other.kind;
    }
    // Of a job that is not a range.
    std::string text() const;
};

std::optional<JobId> parse_job_id(std::string_view text);

enum class Phase : std::uint8_t { pending, running, ended };

struct State {
    std::string_view name;  // Slurm's spelling of a state it has; otherwise the first word as it stands
    Phase phase = Phase::ended;

    bool allows_rerun() const {
        return name == "REQUEUED" || name == "RESIZING" || name == "PREEMPTED" || name == "NODE_FAIL";
    }
};

std::optional<State> parse_state(std::string_view text);

std::vector<std::string> state_names();

// As JDS shortens it, such as COM; a state that it does not know stays as it is.
std::string_view state_code(std::string_view name);

// Jobstats writes the two exceptions for a job that it has no samples of.
inline bool is_summary_text(std::string_view admin_comment) {
    return admin_comment.starts_with("JS1:") && admin_comment != "JS1:Short" && admin_comment != "JS1:None";
}

// What plain accounting says about a job's use, from its own line and those of its steps.
struct Accounted {
    Maybe cpu_ms;
    Maybe step_cpu_ms;       // sum
    Maybe memory_bytes;      // the largest step
    Maybe gpu_memory_bytes;  // the largest step, summed over its GPUs
    Maybe gpu_peak_ppm;      // likewise
    // The sum over steps with only some of the job's GPUs, which may have run side by side.
    std::int64_t partial_steps_gpu_peak_ppm = 0;
    std::int64_t steps = 0;
    std::int64_t unsampled_s = 0;  // the time in steps that ended before Slurm's first look at them
    Maybe steps_total_cpu_ms = 0;  // the sum of their TotalCPU; unknown if one lacks it
    // Steps are numbered from 0, so a gap shows that the dump's window cut some off.
    std::int64_t numbered_steps = 0;
    Maybe last_step_number;
    bool has_bare_step = false;  // a step has not even a 0 for its use
    bool has_open_step = false;
    bool has_uncounted_tasks = false;  // a step's memory is that of one task among an unknown number
    bool step_lost = false;            // a step's line was bad, so the step figures are short
};

// Names a record by its unit of work and its place in that unit. A later record of the input has a higher one.
using RecordId = std::uint64_t;

struct Summary;
struct TelemetryReadings;

// What a store holds about a job's use. Each is null if it holds none, and lasts as long as the job.
class StoredUse {
public:
    virtual ~StoredUse() = default;
    virtual const Summary* summary() = 0;
    virtual const TelemetryReadings* telemetry() = 0;
};

struct Job {
    std::string_view id_text;
    std::string_view raw_id_text;
    JobId id;
    Maybe raw_id;

    // Empty where the input lacks the column.
    std::string_view cluster;
    std::string_view user;
    std::string_view account;
    std::string_view partition;
    std::string_view qos;
    std::string_view name;
    std::string_view node_list;
    std::string_view admin_comment;
    std::string_view alloc_tres;
    std::string_view sluid;
    State state;

    // Epoch seconds.
    Maybe submit;
    Maybe eligible;
    Maybe start;
    Maybe end;
    Maybe seen_until;             // of a record that has not ended: when its dump last saw it, if that is known
    bool never_eligible = false;  // Eligible is recorded, and is Unknown

    Maybe elapsed_s;
    Maybe time_limit_s;  // unknown for UNLIMITED and Partition_Limit
    Maybe cores;
    Maybe requested_cores;
    Maybe nodes;
    Maybe gpus;
    Maybe memory_bytes;
    Maybe exit_code;
    Maybe exit_signal;
    Maybe consumed_joules;      // of its whole nodes, whoever else ran on them
    bool is_misplaced = false;  // it stands between another job and that job's steps
    bool may_be_cut = false;    // its line ends a file without a newline, in a value that may have gone on
    bool has_mig_slice = false;
    bool has_gpu_share = false;  // gres/shard or gres/mps
    Accounted accounted;

    StoredUse* stored = nullptr;
    Maybe dump_id;  // the same for the records of one file, read in one zone
    RecordId record_id = 0;
    bool text_lasts = false;   // past the callback, until the reader says that it is about to go
    std::uint64_t offset = 0;  // of its line in the input

    // The number by which the controller, Jobstats and exporters know the job.
    Maybe slurm_number() const { return raw_id || id.kind != JobId::Kind::plain ? raw_id : id.number; }
    bool ran() const { return state.phase != Phase::pending && elapsed_s.value_or(0) > 0; }
    bool is_on_gpus() const { return gpus > 0 || has_gpu_share; }
    bool may_have_rerun() const { return state.allows_rerun(); }
    bool is_interactive() const { return name.starts_with("interactive") || name.starts_with("sys/dashboard"); }
    // Jobstats writes a job's summary when it ends.
    bool is_still_open() const { return state.phase == Phase::running && !is_summary_text(admin_comment); }
    // A store cuts a summary that it could decode down to its first four letters.
    bool has_undecoded_summary() const {
        return admin_comment != "JS1:" && (is_summary_text(admin_comment) || admin_comment.starts_with("js1:"));
    }
    // The last moment that the record speaks of: its end, or else how far it had run.
    Maybe last_seen() const { return end ? end : start ? Maybe{*start + elapsed_s.value_or(0)} : submit; }
    // What Slurm says that its whole nodes used. It has 0 where it gathers no energy.
    Maybe node_joules() const;
    Maybe array_number() const {
        return id.kind == JobId::Kind::array_task || id.kind == JobId::Kind::array_range ? id.number : Maybe{};
    }

    // Pending or suspended, so that nothing in the record itself says when it was written.
    bool waits() const {
        return state.phase == Phase::pending || (state.phase == Phase::running && state.name == "SUSPENDED");
    }

    // Why the job may not exist, if so. Reports leave such a record out.
    Unmeasured doubt() const {
        if (is_misplaced) return Unmeasured::misplaced;
        // slurmdbd shows a job whose end it never heard of as running for ever. OverTimeLimit lets real ones go on too.
        constexpr std::int64_t least_grace_s = 86'400;
        const bool is_runaway = state.phase == Phase::running && time_limit_s &&
                                elapsed_s > *time_limit_s + std::max(*time_limit_s, least_grace_s);
        return is_runaway ? Unmeasured::runaway : Unmeasured::none;
    }

    // Of a job that ran; for a running one, as far as its record reaches. End falls short of Start + Elapsed when both
    // were written in local time across a clock change.
    std::int64_t run_end() const { return std::max(end.value_or(0), *start + *elapsed_s); }

    // Copies all text into `storage`, which must not be where it is now.
    void move_text_to(std::string& storage);
};

// Where a job stands among others, whatever the order of the inputs: sacct's own order.
struct JobOrder {
    std::int64_t submit = 0;
    std::string cluster;
    std::int64_t number = 0;
    std::int64_t index = 0;

    static JobOrder of(const Job& job) {
        return {job.submit.value_or(job.start.value_or(0)), std::string{job.cluster}, job.id.number, job.id.index};
    }

    bool operator==(const JobOrder&) const = default;
    std::strong_ordering operator<=>(const JobOrder&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(submit, cluster, number, index);
    }
};

}  // namespace sluice
