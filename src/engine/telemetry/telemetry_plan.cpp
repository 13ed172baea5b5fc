#include "engine/telemetry/telemetry_plan.hpp"

#include <algorithm>
#include <numeric>

namespace sluice {
namespace {

// One series in one file.
struct FileSpan {
    std::int64_t first_ms = 0;
    std::int64_t sure_last_ms = 0;
    std::int64_t last_ms = 0;
    std::size_t file = 0;
    const SeriesKey* key = nullptr;

    // By first time, and of equals the longer first.
    bool operator<(const FileSpan& other) const {
        return std::tie(first_ms, other.sure_last_ms, other.last_ms, file) <
               std::tie(other.first_ms, sure_last_ms, last_ms, other.file);
    }
};

// A last sample that stands apart may have a wrong time, so it hides only its own copy.
void add_covered_until(std::vector<FileSpan>& spans, std::size_t channel, std::vector<CoveredUntil>& covered_until) {
    std::sort(spans.begin(), spans.end());
    std::int64_t reached_ms = no_time;
    std::set<std::int64_t> ends_ms;
    for (const FileSpan& span : spans) {
        const std::int64_t covered_ms = ends_ms.insert(span.last_ms).second || span.first_ms > reached_ms
                                            ? reached_ms
                                            : std::max(reached_ms, span.last_ms);
        if (span.first_ms <= covered_ms)
            covered_until[span.file].try_emplace(*span.key, no_times).first->second[channel] = covered_ms;
        reached_ms = std::max(reached_ms, span.sure_last_ms);
    }
}

}  // namespace

void TelemetryPlan::add_catalog(const std::vector<int>& ranks, std::vector<TelemetryFile> logs) {
    for (TelemetryFile& log : logs) {
        if (!log.input.passed_over.empty()) {
            passed_over_.insert(log.input.passed_over_message());
            continue;
        }
        for (const auto& [node, gpus] : std::exchange(log.allocations, {})) {
            for (const auto& [gpu, list] : gpus)
                std::copy(list.begin(), list.end(), std::back_inserter(allocations_[node][gpu]));
        }
        auto& seen_by = sightings_[{log.input.file_name(), log.node, log.size, log.head_hash}];
        for (const int rank : ranks) {
            if (!log.input.is_private || rank == ranks.front()) seen_by.try_emplace(rank, log);
        }
    }
}

void TelemetryPlan::add_server(const std::vector<int>& ranks, std::vector<TelemetryFile> parts, std::string problem) {
    add_catalog(ranks, std::move(parts));
    server_problem_ = std::move(problem);
}

std::uint64_t TelemetryPlan::total_bytes() const {
    std::uint64_t total = 0;
    for (const auto& [identity, seen_by] : sightings_) total += seen_by.begin()->second.size;
    return total;
}

// The largest first, each to the least loaded rank that sees it.
void TelemetryPlan::assign() {
    std::vector<const std::map<int, TelemetryFile>*> choices;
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
std::vector<CoveredUntil> TelemetryPlan::find_covered_until() const {
    std::vector<CoveredUntil> covered_until(files_.size());
    // A file that gives no UUID is of the same GPU as those that agree on one.
    const auto without_uuid = [](const SeriesKey& key) { return SeriesKey{key.node, key.gpu, key.format}; };
    std::map<SeriesKey, std::set<std::string>> uuids;
    for (const Entry& file : files_) {
        for (const SeriesReport& series : file.report.series) {
            if (!series.key.uuid.empty()) uuids[without_uuid(series.key)].insert(series.key.uuid);
        }
    }
    for (std::size_t channel = 0; channel < ByChannel<int>{}.size(); ++channel) {
        std::map<SeriesKey, std::vector<FileSpan>> spans;
        for (std::size_t file = 0; file < files_.size(); ++file) {
            for (const auto* list : {&files_[file].report.series, &files_[file].report.ports}) {
                for (const SeriesReport& series : *list) {
                    if (series.first_ms[channel] == no_time) continue;
                    const SeriesKey place = without_uuid(series.key);
                    spans[uuids[place].size() > 1 ? series.key : place].push_back(
                        {series.sure_first_ms[channel], series.sure_last_ms[channel], series.last_ms[channel], file,
                         &series.key});
                }
            }
        }
        for (auto& [key, files] : spans) add_covered_until(files, channel, covered_until);
    }
    return covered_until;
}

TelemetryPlan::Tasks TelemetryPlan::next_tasks(bool has_jobs) {
    Tasks tasks;
    if (++rounds_ > 2) return tasks;
    if (rounds_ == 1) assign();
    std::vector<CoveredUntil> covered_until = find_covered_until();
    for (std::uint32_t index = 0; index < files_.size(); ++index) {
        Entry& file = files_[index];
        bool has_new_nodes = false;
        for (const std::string& node : file.report.nodes_of_all_jobs)
            has_new_nodes |= file.nodes.insert(node).second || !file.needs_all_jobs;
        file.needs_all_jobs |= !file.report.nodes_of_all_jobs.empty();
        for (const SeriesReport& series : file.report.series)
            has_new_nodes |= file.nodes.insert(series.key.node).second;
        // A server's span is known beforehand, so it is not asked twice.
        if (rounds_ == 1 || (finds_span_ && !file.log.part) || !covered_until[index].empty() ||
            (has_new_nodes && has_jobs)) {
            tasks[file.rank].push_back({index, file.log, std::move(covered_until[index])});
        }
    }
    return tasks;
}

void TelemetryPlan::add_reports(FileReports&& reports) {
    for (auto& [index, report] : reports) files_.at(index).report = std::move(report);
}

std::optional<Window> TelemetryPlan::time_span() const {
    if (!finds_span_) return std::nullopt;
    Maybe first_ms;
    Maybe last_ms;
    for (const Entry& file : files_) {
        if (const auto& part = file.log.part) {
            keep_min(first_ms, part->times.front().start * 1000);
            keep_max(last_ms, part->times.back().end * 1000);
        }
        keep_min(first_ms, file.report.node_first_ms);
        keep_max(last_ms, file.report.node_last_ms);
        for (const SeriesReport& series : file.report.series) {
            for (const std::int64_t time_ms : series.first_ms)
                keep_min(first_ms, time_ms == no_time ? Maybe{} : time_ms);
            for (const std::int64_t time_ms : series.last_ms) keep_max(last_ms, time_ms);
        }
    }
    return first_ms ? Window{*first_ms / 1000, *last_ms / 1000 + 1} : Window{};
}

PrologAllocations TelemetryPlan::allocations_on(const std::set<std::string>& nodes) const {
    PrologAllocations allocations;
    for (const std::string& node : nodes) {
        if (const auto found = allocations_.find(node); found != allocations_.end()) allocations.insert(*found);
    }
    return allocations;
}

std::vector<int> TelemetryPlan::workers() const {
    std::set<int> ranks;
    for (const Entry& file : files_) ranks.insert(file.rank);
    return {ranks.begin(), ranks.end()};
}

}  // namespace sluice
