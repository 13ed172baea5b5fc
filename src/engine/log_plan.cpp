#include "engine/log_plan.hpp"

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "base/text.hpp"
#include "telemetry/state_tracker.hpp"

namespace sluice {
namespace {

// "2" before "10".
bool is_before(const GpuRow& a, const GpuRow& b) {
    const auto key = [](const GpuRow& row) {
        std::string_view gpu = row.gpu;
        const Maybe index = parse_digits(take_until(gpu, '.'));
        return std::tuple{std::string_view{row.node}, index, parse_digits(gpu), std::string_view{row.gpu}};
    };
    return key(a) < key(b);
}

// One warning for all the files or nodes that it is true of.
void warn_of(const std::set<std::string>& names, std::string_view problem, std::vector<std::string>& warnings) {
    if (names.empty()) return;
    const std::string more = names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "";
    warnings.push_back(fmt::format("{}{}: {}", *names.begin(), more, problem));
}

}  // namespace

void LogPlan::add_catalog(const std::vector<int>& ranks, std::vector<LogFile> logs) {
    for (LogFile& log : logs) {
        for (const auto& [node, gpus] : std::exchange(log.grants, {})) {
            for (const auto& [gpu, list] : gpus)
                std::copy(list.begin(), list.end(), std::back_inserter(grants_[node][gpu]));
        }
        auto& seen_by =
            sightings_[{std::filesystem::path{log.input.name}.filename(), log.node, log.size, log.head_hash}];
        for (const int rank : ranks) {
            if (!log.input.is_private || rank == ranks.front()) seen_by.try_emplace(rank, log);
        }
    }
}

std::uint64_t LogPlan::total_bytes() const {
    std::uint64_t total = 0;
    for (const auto& [identity, seen_by] : sightings_) total += seen_by.begin()->second.size;
    return total;
}

// The largest first, each to the least loaded rank that sees it.
void LogPlan::assign() {
    std::vector<const std::map<int, LogFile>*> choices;
    choices.reserve(sightings_.size());
    for (const auto& [identity, seen_by] : sightings_) choices.push_back(&seen_by);
    std::vector<std::size_t> order(choices.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    const auto size_of = [&](std::size_t index) { return choices[index]->begin()->second.size; };
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return size_of(a) > size_of(b); });

    files_.resize(choices.size());
    std::map<int, std::uint64_t> loads;
    for (const std::size_t index : order) {
        const auto chosen =
            std::min_element(choices[index]->begin(), choices[index]->end(),
                             [&](const auto& a, const auto& b) { return loads[a.first] < loads[b.first]; });
        loads[chosen->first] += size_of(index);
        files_[index] = {chosen->second, chosen->first, chosen->second.first_nodes, chosen->second.needs_all_jobs, {}};
    }
}

// A sample not later than the last one of its GPU is dropped, across files as within one.
std::vector<Floors> LogPlan::find_floors() const {
    std::vector<Floors> floors(files_.size());
    for (std::size_t channel = 0; channel < ByChannel<int>{}.size(); ++channel) {
        // By first time, and of equals the longer first.
        std::map<SeriesKey, std::set<std::tuple<std::int64_t, std::int64_t, std::size_t>>> spans;
        for (std::size_t file = 0; file < files_.size(); ++file) {
            for (const SeriesReport& series : files_[file].report.series) {
                if (series.first_ms[channel] == no_time) continue;
                spans[series.key].emplace(series.first_ms[channel], -series.last_ms[channel], file);
            }
        }
        for (const auto& [key, files] : spans) {
            std::int64_t reached_ms = no_time;
            for (const auto& [first_ms, minus_last_ms, file] : files) {
                if (first_ms <= reached_ms) {
                    floors[file].try_emplace(key, no_times).first->second[channel] = reached_ms;
                }
                reached_ms = std::max(reached_ms, -minus_last_ms);
            }
        }
    }
    return floors;
}

LogPlan::Tasks LogPlan::next_tasks(bool has_jobs) {
    Tasks tasks;
    if (++rounds_ > 2) return tasks;
    if (rounds_ == 1) assign();
    std::vector<Floors> floors = find_floors();
    for (std::uint32_t index = 0; index < files_.size(); ++index) {
        Entry& file = files_[index];
        bool has_new_nodes = false;
        for (const std::string& node : file.report.nodes_of_all_jobs)
            has_new_nodes |= file.nodes.insert(node).second || !file.needs_all_jobs;
        file.needs_all_jobs |= !file.report.nodes_of_all_jobs.empty();
        for (const SeriesReport& series : file.report.series)
            has_new_nodes |= file.nodes.insert(series.key.node).second;
        if (rounds_ == 1 || finds_span_ || !floors[index].empty() || (has_new_nodes && has_jobs)) {
            tasks[file.rank].push_back({index, file.log, std::move(floors[index])});
        }
    }
    return tasks;
}

void LogPlan::add_reports(FileReports&& reports) {
    for (auto& [index, report] : reports) files_.at(index).report = std::move(report);
}

std::optional<Window> LogPlan::time_span() const {
    if (!finds_span_) return std::nullopt;
    Maybe first_ms;
    Maybe last_ms;
    for (const Entry& file : files_) {
        reduce(first_ms, file.report.node_first_ms);
        raise(last_ms, file.report.node_last_ms);
        for (const SeriesReport& series : file.report.series) {
            for (const std::int64_t time_ms : series.first_ms) reduce(first_ms, time_ms == no_time ? Maybe{} : time_ms);
            for (const std::int64_t time_ms : series.last_ms) raise(last_ms, time_ms);
        }
    }
    return first_ms ? Window{*first_ms / 1000, *last_ms / 1000 + 1} : Window{};
}

Grants LogPlan::grants_on(const std::set<std::string>& nodes) const {
    Grants grants;
    for (const std::string& node : nodes) {
        if (const auto found = grants_.find(node); found != grants_.end()) grants.insert(*found);
    }
    return grants;
}

std::vector<int> LogPlan::workers() const {
    std::set<int> ranks;
    for (const Entry& file : files_) ranks.insert(file.rank);
    return {ranks.begin(), ranks.end()};
}

// A log can lack some of its node's GPUs, so a higher index or a larger job also counts as proof of more.
std::map<std::string, std::int64_t, std::less<>> LogPlan::gpus_by_node() const {
    std::map<std::pair<std::string, LogFormat>, std::set<std::string>> gpus;
    std::map<std::string, std::int64_t, std::less<>> counts;
    for (const Entry& file : files_) {
        for (const SeriesReport& series : file.report.series) {
            auto& names = gpus[{series.key.node, series.key.format}];
            names.insert(series.key.gpu);
            std::int64_t& count = counts[series.key.node];
            count = std::max(
                {count, std::ssize(names), parse_digits(series.key.gpu).value_or(0) + 1, series.node_gpus_at_least});
        }
    }
    return counts;
}

GpuNames LogPlan::gpu_names() const {
    GpuNames names;
    for (const Entry& file : files_) {
        for (const SeriesReport& series : file.report.series) names.learn(series.key, series.uuid);
    }
    return names;
}

std::vector<GpuState> LogPlan::states(std::int64_t max_gap_s) const {
    const GpuNames names = gpu_names();
    std::vector<std::pair<LogFormat, GpuState>> states;
    for (const Entry& file : files_) {
        for (const SeriesReport& series : file.report.series) {
            if (!series.state) continue;
            GpuState& state = states.emplace_back(series.key.format, *series.state).second;
            state.node = series.key.node;
            state.gpu = names.of(series.key);
        }
    }
    return join_states(std::move(states), max_gap_s);
}

std::vector<GpuRow> LogPlan::rows() const {
    struct Tally {
        GpuRow row;
        std::int64_t values = 0;
        Wide sum_ppm = 0;
    };
    std::map<std::pair<std::string, std::string>, Tally> tallies;
    const GpuNames names = gpu_names();
    for (const Entry& file : files_) {
        for (const SeriesReport& series : file.report.series) {
            Tally& tally = tallies[{series.key.node, names.of(series.key)}];
            tally.row.samples += series.samples;
            tally.row.dropped_samples += series.dropped;
            tally.values += series.utilization_samples;
            tally.sum_ppm += series.sum_ppm;
            raise(tally.row.max_memory_bytes, series.max_used_bytes);
            for (std::size_t channel = 0; channel < series.first_ms.size(); ++channel) {
                if (series.first_ms[channel] == no_time) continue;
                reduce(tally.row.first_epoch, series.first_ms[channel] / 1000);
                raise(tally.row.last_epoch, series.last_ms[channel] / 1000);
            }
        }
    }
    std::vector<GpuRow> rows;
    for (auto& [key, tally] : tallies) {
        std::tie(tally.row.node, tally.row.gpu) = key;
        if (tally.values > 0) {
            tally.row.mean_utilization_ppm =
                static_cast<std::int64_t>((tally.sum_ppm + tally.values / 2) / tally.values);
        }
        rows.push_back(std::move(tally.row));
    }
    std::sort(rows.begin(), rows.end(), is_before);
    return rows;
}

TelemetryTotals LogPlan::totals(bool has_jobs) const {
    TelemetryTotals totals;
    totals.files = std::ssize(files_);
    std::set<std::string> mixed, untimed, jobless, ambiguous, disordered;
    for (const Entry& file : files_) {
        const FileReport& report = file.report;
        report.check_readable();
        totals.samples += report.node_samples;
        totals.rejected.merge(report.rejected);
        if (report.mixes_gpus) mixed.insert(file.log.input.name);
        if (report.untimed_samples > 0 && has_jobs) untimed.insert(file.log.input.name);
        for (const SeriesReport& series : report.series) {
            totals.samples += series.samples;
            totals.dropped_samples += series.dropped;
            if (series.dropped > series.samples) disordered.insert(file.log.input.name);
            if (has_jobs && !series.node_has_jobs && !report.serves_jobs) jobless.insert("node " + series.key.node);
            if (series.node_has_clusters) ambiguous.insert("node " + series.key.node);
        }
    }
    warn_of(mixed, "the rows name no GPU but seem to be of several, so they belong to no job; add index to the query",
            totals.warnings);
    warn_of(disordered,
            "most samples of a GPU were dropped, since another log of the same node name has their time, or an earlier "
            "line a later one",
            totals.warnings);
    warn_of(untimed, "samples without a time stamp belong to no job", totals.warnings);
    warn_of(jobless,
            "telemetry, but no GPU job; if there were some, the input needs NodeList, and each log its "
            "node's name (see telemetry-nodes)",
            totals.warnings);
    warn_of(ambiguous, "jobs of two clusters ran on a node of this name; choose the telemetry's cluster with -M",
            totals.warnings);
    return totals;
}

}  // namespace sluice
