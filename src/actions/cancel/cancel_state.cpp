#include "actions/cancel/cancel_state.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>

#include "base/csv.hpp"
#include "base/error.hpp"
#include "base/output.hpp"
#include "base/zone.hpp"
#include "model/partition_list.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

// Each header is that of version 1 of its format.
constexpr std::string_view steps_header = "jobid,stage,done,time,elapsed_seconds";
constexpr std::string_view checks_header = "jobid,checked_time,idle_gpus";

std::string name_for(const Finding& finding, bool with_section) {
    std::string name = finding.cluster + "_" + partition_list(finding.partitions, "all_partitions", "_");
    if (with_section) name += "_" + finding.section;
    std::replace(name.begin(), name.end(), '/', '_');
    return name + ".csv";
}

// JDS may write a time with a fraction.
Maybe whole_part(std::string_view text) {
    const Maybe whole = take_scaled(text, 1);
    return text.empty() ? whole : std::nullopt;
}

// `take` gets each row's cells, and says whether they make sense.
void read_rows(const std::string& path, std::string_view header,
               const std::function<bool(const std::vector<std::string>&)>& take) {
    const std::string content = read_file_if_there(path, std::uint64_t{64} << 20);
    std::string_view rest = without_bom(content);
    const std::size_t columns = comma_list(header).size();
    std::vector<std::string> cells;
    for (int number = 1; !rest.empty(); ++number) {
        const std::string_view line = trim(take_line(rest));
        if (line.empty() || (number == 1 && line == header)) continue;
        split_quoted(line, ",", cells);
        if (number > 1 && cells.size() == columns && take(cells)) continue;
        fail("{}, line {}: expected {}; remove the file, and idle jobs will be warned anew", path, number, header);
    }
}

template <class Map>
const typename Map::mapped_type* about_this_attempt(const Map& entries, const KeptJob& job) {
    const auto found = entries.find(job.id);
    // A requeued job keeps its id.
    return found != entries.end() && found->second.time >= job.start ? &found->second : nullptr;
}

}  // namespace

CancelState::CancelState(const std::string& folder, const Finding& finding, bool slides,
                         std::set<std::string>& claimed_caches)
    : steps_path_{fs::path{folder} / (".sluice_steps_" + name_for(finding, true))} {
    const bool is_first = slides && claimed_caches.insert(fs::path{folder} / name_for(finding, false)).second;
    checks_path_ = fs::path{folder} / (".sliding_cache_" + name_for(finding, !is_first));
    if (folder.empty()) return;
    read_rows(steps_path_, steps_header, [&](const std::vector<std::string>& cells) {
        const auto* stage = std::find(stage_names.begin(), stage_names.end(), cells[1]);
        if (stage == stage_names.end() || !parse_digits(cells[3]) || !parse_digits(cells[4])) return false;
        steps_[cells[0]] = {static_cast<Stage>(stage - stage_names.begin()), cells[2] == "1", *parse_digits(cells[3]),
                            *parse_digits(cells[4])};
        return true;
    });
    read_rows(checks_path_, checks_header, [&](const std::vector<std::string>& cells) {
        if (!whole_part(cells[1]) || !whole_part(cells[2])) return false;
        checks_[cells[0]] = {*whole_part(cells[1]), *whole_part(cells[2])};
        return true;
    });
}

void CancelState::save() const {
    std::string checks = std::string{checks_header} + "\n";
    for (const auto& [id, check] : checks_) checks += fmt::format("{},{},{}\n", id, check.time, check.idle_gpus);
    std::string steps = std::string{steps_header} + "\n";
    for (const auto& [id, step] : steps_)
        steps += fmt::format("{},{},{:d},{},{}\n", id, name_of(step.stage), step.is_done, step.time, step.elapsed_s);
    // In this order, a kill in between leaves a delivered warning on record.
    if (!checks_.empty() || fs::exists(checks_path_)) replace_file(checks_path_, checks, Output::Path::own);
    if (!steps_.empty() || fs::exists(steps_path_)) replace_file(steps_path_, steps, Output::Path::own);
}

std::optional<Stage> CancelState::due_in_fixed_window(const KeptJob& job, const CancelRules& rules,
                                                      bool& is_waiting) const {
    const Step* last = about_this_attempt(steps_, job);
    if (last && is_sliding(last->stage)) return std::nullopt;
    if (last && last->stage == Stage::cancel) {
        return last->is_done || job.elapsed_s < rules.cancel_s ? std::nullopt : std::optional{Stage::cancel};
    }
    // Long after its warning, a job that this window never could judge is left to the sliding one.
    if (last && rules.sliding_cancel_s && job.elapsed_s > last->elapsed_s + *rules.cancel_s + *rules.sliding_cancel_s)
        return std::nullopt;
    // A job that was past the window when first seen is left to the sliding one.
    if (!last && job.elapsed_s >= *rules.cancel_s + rules.period_s) return std::nullopt;
    if (!rules.first_warning_s) return job.elapsed_s >= rules.cancel_s ? std::optional{Stage::cancel} : std::nullopt;

    const Stage final_warning = rules.second_warning_s ? Stage::second_warning : Stage::first_warning;
    const std::int64_t final_s = rules.second_warning_s.value_or(*rules.first_warning_s);
    if (job.elapsed_s >= final_s && (!last || last->stage < final_warning)) return final_warning;
    if (!last) return job.elapsed_s >= rules.first_warning_s ? std::optional{Stage::first_warning} : std::nullopt;
    if (last->stage < final_warning) return std::nullopt;
    if (!last->is_done) return job.elapsed_s >= rules.cancel_s ? std::optional{last->stage} : std::nullopt;

    // A warning that came late still leaves the user all the time that was configured.
    const std::int64_t lateness_s = last->elapsed_s < final_s + rules.period_s ? 0 : last->elapsed_s - final_s;
    const std::int64_t least_s = rules.period_s / 2;
    is_waiting = job.elapsed_s < std::max(*rules.cancel_s + lateness_s, last->elapsed_s + least_s);
    return is_waiting ? std::nullopt : std::optional{Stage::cancel};
}

std::optional<Stage> CancelState::due(const KeptJob& job, const CancelRules& rules, std::int64_t now) const {
    bool is_waiting = false;
    if (const auto stage = rules.cancel_s ? due_in_fixed_window(job, rules, is_waiting) : std::nullopt) return stage;
    if (is_waiting || !rules.sliding_warning_s || job.elapsed_s < rules.sliding_warning_s) return std::nullopt;
    if (rules.cancel_s && job.elapsed_s < *rules.cancel_s + rules.period_s) return std::nullopt;

    const Check* check = about_this_attempt(checks_, job);
    if (!check) return Stage::sliding_warning;
    if (check->idle_gpus == 0)
        return now - check->time >= rules.recheck_s ? std::optional{Stage::sliding_warning} : std::nullopt;
    return now - check->time >= *rules.sliding_cancel_s - *rules.sliding_warning_s
               ? std::optional{Stage::sliding_cancel}
               : std::nullopt;
}

bool CancelState::is_in_doubt(const KeptJob& job, Stage stage) const {
    const Step* last = about_this_attempt(steps_, job);
    return last && last->stage == stage && !last->is_done && !is_cancel(stage);
}

void CancelState::note_busy(const KeptJob& job, Stage stage, std::int64_t now) {
    steps_.erase(job.id);
    if (is_sliding(stage)) checks_[job.id] = {now, 0};
}

void CancelState::note_begun(const KeptJob& job, Stage stage, std::int64_t now) {
    steps_[job.id] = {stage, false, now, job.elapsed_s};
}

void CancelState::note_done(const KeptJob& job, Stage stage, std::int64_t now, std::int64_t idle_gpus) {
    steps_[job.id] = {stage, true, now, job.elapsed_s};
    if (!is_sliding(stage)) return;
    steps_.erase(job.id);
    checks_[job.id] = {now, idle_gpus};
}

void CancelState::prune(const std::vector<KeptJob>& running, std::int64_t now) {
    std::set<std::string_view> ids;
    for (const KeptJob& job : running) ids.insert(job.id);
    const auto is_past = [&](const auto& entry) {
        return !ids.contains(entry.first) && now - entry.second.time > 30 * day_s;
    };
    std::erase_if(steps_, is_past);
    std::erase_if(checks_, is_past);
}

}  // namespace sluice
