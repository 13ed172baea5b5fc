#include "actions/cancel/cancel_letter.hpp"

#include <fmt/format.h>

#include "alerts/wording.hpp"
#include "model/partition_list.hpp"
#include "model/rounding.hpp"

namespace sluice {

namespace of = job_column;

std::vector<Stage> stages_in(const CancelRules& rules) {
    const std::array times{rules.first_warning_s, rules.second_warning_s, rules.cancel_s, rules.sliding_warning_s,
                           rules.sliding_cancel_s};
    std::vector<Stage> stages;
    for (std::size_t i = 0; i < times.size(); ++i) {
        if (times[i]) stages.push_back(static_cast<Stage>(i));
    }
    return stages;
}

std::string template_key(const Section& section, Stage stage) {
    if (stage == Stage::second_warning && !section.has("email_file_second_warning")) stage = Stage::first_warning;
    return fmt::format("email_file_{}", name_of(stage));
}

Letter cancel_letter(Stage stage, const std::vector<KeptJob>& jobs, const Section& section) {
    const std::string gpus = is_sliding(stage) ? "GPUs" : "GPUs-Allocated";
    const Table table = table_of(
        jobs, {of::id(),
               of::cluster(),
               of::partition(),
               of::fixed("state", "State", {is_cancel(stage) ? "CANCELLED" : "RUNNING"}),
               of::gpus(gpus),
               {{"idle", "GPUs-Unused", Column::Kind::integer}, [](const KeptJob& job) { return Cell{job.score}; }},
               of::fixed("", "GPU-Util", {"0%"}),
               of::real_hours()});
    Letter letter{jobs.front().user, {}, {}};
    const auto add_time = [&](const std::string& minutes_tag, const std::string& hours_tag, std::string_view key) {
        if (!section.has(key)) return;
        letter.tags[minutes_tag] = section.text(key);
        letter.tags[hours_tag] = fmt::to_string(round_even(*section.number(key) / 60));
    };
    add_time("CANCEL-MIN", "CANCEL-HRS", is_sliding(stage) ? "sliding_cancel_minutes" : "cancel_minutes");
    add_time("MINUTES-1ST", "HOURS-1ST", "first_warning_minutes");
    add_time("MINUTES-2ND", "HOURS-2ND", "second_warning_minutes");
    add_time("WARNING-MIN", "WARNING-HRS", "sliding_warning_minutes");

    letter.tags["PARTITIONS"] =
        is_sliding(stage) ? partitions_of(jobs) : partition_list(section.list("partitions"), "all partitions");
    letter.tags["CLUSTER"] = section.text("cluster");
    letter.tags["SAMPLING"] = section.text("sampling_period_minutes");
    letter.tags["TABLE"] = table_tag(is_sliding(stage) ? table : table.without({is_cancel(stage) ? "idle" : "state"}));
    letter.tags["JOBID"] = jobs.front().id;
    letter.tags["JOBSTATS"] = command_tag("jobstats", jobs.front().id);
    letter.tags["DIAGNOSIS"] = jobs.front().diagnosis;
    // On another cluster's login node, the id alone could be that of another job.
    letter.tags["SCANCEL"] = command_tag("scancel -M " + section.text("cluster"), jobs.front().id);
    if (is_cancel(stage))
        letter.log_rows = log_rows_of(table, {"JobID", "Partition", gpus + "=GPUs-Allocated", "GPUs-Unused", "Hours"});
    return letter;
}

}  // namespace sluice
