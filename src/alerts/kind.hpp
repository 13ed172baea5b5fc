// What there is to know about an alert without running it. An alert's file includes this and defines its kind.
#pragma once

#include <fmt/format.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "alerts/alert.hpp"
#include "alerts/wording.hpp"
#include "model/quantities.hpp"
#include "model/rounding.hpp"

namespace sluice {

// Where each measure can come from.
constexpr std::string_view needs_cpu_use = "a Jobstats summary in AdminComment, or TotalCPU in a dump with steps";
constexpr std::string_view needs_memory_use =
    "a Jobstats summary in AdminComment, or MaxRSS or TRESUsageInTot in a dump with steps, and AllocTRES or ReqMem";
constexpr std::string_view needs_gpu_use =
    "a Jobstats summary in AdminComment, --telemetry, or gres/gpuutil in TRESUsageInTot in a dump with steps";

inline Expr ran_out_of_memory() {
    return is_named(col::state, "OUT_OF_MEMORY");
}

inline Expr is_in_array() {
    return is(col::job_kind, JobId::Kind::array_task) || is(col::job_kind, JobId::Kind::array_range);
}

inline Test has_gpus() {
    return bounding(Reach::kind, that("it had GPUs", "it had no GPUs", col::gpus > 0));
}

inline Test had_enough_memory() {
    return that("it did not run out of memory", "it ran out of memory", !ran_out_of_memory());
}

// For `job_column::gpu_efficiency` and `gpu_bound`.
inline std::vector<Expr> gpu_figures(const ResourceUse& gpu) {
    return {when(gpu.reason, -1, gpu.pct), gpu.is_bound};
}

inline double real_of(Maybe count) {
    return static_cast<double>(count.value_or(0));
}

// Tags of an alert's letters besides CLUSTER, DAYS, DIAGNOSIS, PARTITIONS, TABLE and GREETING, by which a template is
// checked before there is anyone to write to.
struct TagGroup {
    std::string_view tags;
    std::string_view with_key = {};
    std::string_view without_key = {};
};

// Those of `Alert::letter_about`.
constexpr TagGroup job_tags{"NUM-JOBS,JOBID,JOBSTATS,SBATCH-FIT"};

// What an alert's letters ask users to waste less of. `sluice impact` follows its use from week to week.
enum class Wasted : std::uint8_t { cpu, gpu, memory, cpu_time_limit, gpu_time_limit };

struct AlertKind {
    std::string flag;  // without the dashes
    std::string help;
    // Its name in machine-readable output, then any other text by which a key of the configuration is its section.
    std::vector<std::string> stems = {flag};
    std::string title;
    std::string subject = title;
    std::string log_folder = {};                   // empty for an overview, which has no section and mails nobody
    std::string chart_title = {};                  // for --check
    std::string_view needs = {};                   // empty if it needs no measure of use
    std::vector<std::vector<Field>> columns = {};  // of each list, the input must have one
    std::vector<Option> options = {};              // besides the common ones
    std::vector<std::string_view> keys_to_mail = {};
    bool is_from_jds = true;    // only then does its flag come first among those that a shortened one could mean
    bool watches_gpus = false;  // it judges `AlertContext::gpus`, so it needs no cluster, partition or even accounting
    bool needs_energy = false;
    bool needs_profiles = false;
    bool needs_inventory = false;  // of the nodes, from sinfo or saved output
    bool reports_waits = false;    // it tells how long jobs have been pending
    bool is_about_gpu_jobs = false;
    Wasted wasted = Wasted::cpu;
    std::string_view waste_unit = {};  // empty if its letters speak of no number of hours
    std::vector<TagGroup> tags = {};
    bool cancels = false;
    // A user hears of each attempt once, on any day and whatever --days. Its log rows have JobID and Start.
    bool warns_once = false;
    // With a configuration that has no section for it, it runs with its defaults, and a section need not name a place.
    bool is_site_wide = false;
    bool only_ranks = false;  // its table lists the worst however well they did, so its rows are not flagged
    std::unique_ptr<Alert> (*make)(const AlertSetup&);

    bool is_older_spelling() const { return flag != stems.front(); }
    bool is_overview() const { return log_folder.empty(); }
    std::vector<Option> all_options() const;
    // As it runs without a configuration.
    Section default_section() const;
};

template <class T, auto... arguments>
std::unique_ptr<Alert> make_alert(const AlertSetup& setup) {
    return std::make_unique<T>(setup, arguments...);
}

// One section to be run, as it crosses ranks.
struct AlertSection {
    std::string flag;
    Section section;

    // One that gives the page the table of this name. Its findings have that as their section, and this as their alert.
    static AlertSection for_page(std::string flag, const std::string& table);
    static constexpr std::string_view page_alert = "page";
    bool is_for_page() const { return section.has("for_page"); }
    const AlertKind& kind() const;
    // Without GREETING, which is added to every letter later. Not for an alert that cancels.
    std::vector<std::string> tags() const;
    std::unique_ptr<Alert> make(const AlertContext& context) const { return kind().make({section, context}); }
    // Whether it looks at what jobs used, so that their steps must be fetched.
    bool needs_measures(const AlertContext& context) const;
    // With everything but what `Alert::judge` fills in.
    Finding blank_finding() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(flag, section);
    }
};

// In the order in which they run.
const std::vector<AlertKind>& alert_kinds();
// Those that are commands, such as `top`, and have no flag.
const std::vector<AlertKind>& command_kinds();
const AlertKind& kind_of(std::string_view flag);

}  // namespace sluice
