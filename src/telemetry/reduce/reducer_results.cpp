// What a Reducer makes of its tracks once the file has ended.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "telemetry/reduce/reducer.hpp"

namespace sluice {
namespace {

constexpr auto utilization = static_cast<std::size_t>(Channel::utilization);
constexpr auto engine = static_cast<std::size_t>(Channel::engine);
constexpr auto memory = static_cast<std::size_t>(Channel::memory);
constexpr auto power = static_cast<std::size_t>(Channel::power);

// The engine's activity stands in for a utilization that is missing, or that it contradicts.
template <class Track>
Track figure_of(const Track& utilized, const Track& active) {
    if (utilized.samples == 0) return active;
    return active.samples > 0 && is_contradicted(utilized.sum / utilized.samples, active.sum / active.samples, full_ppm)
               ? active
               : utilized;
}

std::int64_t part_of_time(std::int64_t ms, Wide part, Wide whole) {
    return whole > 0 ? saturated(ms * part / whole) : 0;
}

}  // namespace

SeriesReport Reducer::summarise(const Series& series) {
    SeriesReport report;
    report.key = *series.key_;
    report.uuid = series.uuid_;
    for (std::size_t i = 0; i < series.flows_.size(); ++i) {
        const SampleOrder& order = series.flows_[i].order;
        report.first_ms[i] = order.first_ms();
        report.last_ms[i] = order.last_ms();
        report.sure_first_ms[i] = order.sure_first_ms();
        report.sure_last_ms[i] = std::max(order.sure_first_ms(), order.sure_last_ms());
        report.samples = std::max(report.samples, series.flows_[i].seen);
        report.dropped = std::max(report.dropped, series.flows_[i].dropped);
    }
    const Track& busy = figure_of(series.flows_[utilization].kept, series.flows_[engine].kept);
    report.utilization_samples = busy.samples;
    report.sum_ppm = busy.sum;
    if (series.flows_[memory].kept.samples > 0) report.max_used_bytes = series.flows_[memory].kept.max << 10;
    series.jobs_->describe(report);
    return report;
}

// A part of a card repeats the card's power, which is a sign of its own work only if no part accounts for it.
bool Reducer::has_own_power(const Series& series) const {
    if (!series.is_part_of_card_) return true;
    const std::string card = series.key_->gpu.substr(0, series.key_->gpu.find('.'));
    for (auto each = series_.lower_bound({series.node(), "", format_});
         each != series_.end() && each->first.node == series.node(); ++each) {
        const auto& flows = each->second.flows_;
        const bool may_share_card = each->first.gpu.starts_with(card + ".") || each->first.gpu.starts_with("MIG-");
        if (may_share_card && std::max(flows[utilization].kept.max, flows[engine].kept.max) >= least_activity_ppm)
            return false;
    }
    return true;
}

JobSums Reducer::sums_of(const Series& series, const Tracks& tracks, bool is_own_power) const {
    const ByChannel<Track>& channels = tracks.channels;
    // Some exporters give 0 for every part of a card.
    const bool is_blind = series.is_part_of_card_ && series.flows_[utilization].kept.max <= 0;
    const Track& busy = is_blind ? channels[engine] : figure_of(channels[utilization], channels[engine]);
    JobSums sums;
    sums.samples = busy.samples;
    sums.sum_ppm = busy.sum;
    sums.first_ms = busy.first_ms;
    sums.last_ms = busy.last_ms;
    sums.covered_ms = busy.covered_ms;
    sums.unbroken_since_ms = busy.unbroken_since_ms;
    if (channels[memory].samples > 0) sums.max_used_bytes = channels[memory].max << 10;
    sums.power_samples = channels[power].samples;
    sums.sum_mw = channels[power].sum;

    const Activity& activity = tracks.activity;
    const Track drawn = is_own_power ? channels[power] : Track{};
    sums.last_busy_ms =
        std::max({busy.last_busy_ms, channels[utilization].last_busy_ms, activity.last_ms, drawn.last_busy_ms});
    sums.other_work_samples = std::max(activity.samples, drawn.busy_samples);
    const Track& polls = busy.samples > 0 ? busy : channels[memory];
    sums.other_work_ms = std::max(
        part_of_time(polls.covered_ms, activity.sum_ppm, Wide{full_ppm} * std::max(polls.samples, activity.samples)),
        part_of_time(drawn.covered_ms, drawn.busy_samples, drawn.samples));

    if (const auto errors = gpu_errors_.find(series.node()); errors != gpu_errors_.end()) {
        const auto end = errors->second.upper_bound(busy.last_ms);
        sums.exporter_errors = std::distance(errors->second.lower_bound(busy.first_ms), end);
        if (sums.exporter_errors > 0) sums.unbroken_since_ms = std::max(sums.unbroken_since_ms, *std::prev(end) + 1000);
    }
    return sums;
}

void Reducer::collect_sums(const Series& series, std::int64_t node_gpus, Reduction& result) const {
    const bool is_own_power = has_own_power(series);
    const auto add = [&](const JobInterval& job, const Tracks& tracks, bool by_label, bool by_node) {
        JobSums sums = sums_of(series, tracks, is_own_power);
        if (sums.samples == 0 && !sums.max_used_bytes && sums.other_work_samples == 0) return;
        sums.record_id = job.record_id;
        sums.by_label = by_label;
        sums.by_node = by_node;
        std::vector<SeriesSums>& list = result.sums_by_host_rank[job.host_rank].gpus;
        if (list.empty() || list.back().key != *series.key_)
            list.push_back({*series.key_, series.uuid_, series.total_bytes, {}});
        list.back().jobs.push_back(sums);
    };
    for (const auto& [record_id, share] : series.shares_) {
        const bool may_hold_node = share.job->gpus >= node_gpus && !report_.mixes_gpus;
        const bool same = may_hold_node && share.by_label == share.by_node;
        add(*share.job, share.by_label, true, same);
        if (may_hold_node && !same) add(*share.job, share.by_node, false, true);
    }
}

GpuState Reducer::state_of(const Series& series, const Sightings& sightings, std::int64_t node_gpus) const {
    GpuState state = series.tracker_.state();
    state.minor_number = series.minor_number;
    keep_max(state.process_until, attribution_.unknown_job_until(series.node(), series.key_->gpu, state.last_seen));
    for (const NodeJobs* jobs : {series.jobs_, &attribution_.anywhere()}) {
        for (const JobInterval* job : jobs->gpu_jobs()) {
            if (job->start_s > state.last_seen) continue;
            const auto share = series.shares_.find(job->record_id);
            const bool is_seen_here = share != series.shares_.end() && share->second.is_labelled();
            const auto seen = sightings.find({series.node(), job->record_id});
            const std::int64_t gpus_here = job->on_one_node ? std::max(1, job->gpus) : 1;
            if (!is_seen_here && seen != sightings.end() && seen->second >= gpus_here) continue;

            const bool had_it = is_seen_here || (job->on_one_node && job->gpus >= node_gpus);
            std::string_view user = job->id_and_user;
            const std::string id{take_until(user, ' ')};
            const auto own =
                std::tuple{job->is_running, Maybe{job->end_s}, had_it, id, std::string{user}, Maybe{job->start_s}};
            if (own > state.last_job()) state.last_job() = own;
        }
    }
    return state;
}

// Work that names its owner needs no job of the input to explain it.
void Reducer::fit_clocks() {
    std::map<std::string, std::vector<Interval>> work_by_node;
    for (auto& [key, series] : series_) {
        Flow& flow = series.flows_[series.flows_[utilization].work.empty() ? engine : utilization];
        if (series.shows_owners || flow.work.empty()) continue;
        flow.work.back().until_ms = flow.last_busy_ms;
        std::copy(flow.work.begin(), flow.work.end(), std::back_inserter(work_by_node[key.node]));
    }
    for (auto& [node, work] : work_by_node) {
        std::vector<Interval> jobs;
        for (const JobInterval* job : attribution_.on(node).gpu_jobs())
            jobs.push_back({job->start_s * 1000, job->end_s * 1000});
        report_.clock_fits.try_emplace(node, std::move(work), jobs, settings_.jobs_known);
    }
}

std::string Reducer::problem() const {
    if (!report_.series.empty() || !report_.nodes_of_all_jobs.empty() || report_.grant_lines != 0) return "";
    if (report_.rejected.count() > 1) {
        const Fault& fault = report_.rejected.first().front();
        return fmt::format("{}: no line can be read; at byte {}, {}", fault.file, fault.offset, fault.reason);
    }
    return unknown_measures_.empty() ? "" : fmt::format("{}: {}", file_, unknown_measures_);
}

Reduction Reducer::finish() {
    std::map<std::string_view, std::set<std::string_view>> gpus_by_node;
    Sightings sightings;
    for (auto& [key, series] : series_) {
        for (Flow& flow : series.flows_) end_stretch(flow);
        gpus_by_node[key.node].insert(key.gpu);
        if (!wants_moments()) continue;
        for (const auto& [record_id, share] : series.shares_)
            sightings[{key.node, record_id}] += share.is_labelled() ? 1 : 0;
    }
    Reduction result;
    for (const auto& [key, series] : series_) {
        const std::int64_t node_gpus = std::ssize(gpus_by_node[key.node]);
        report_.series.push_back(summarise(series));
        if (!series.tracker_.is_empty() && (!report_.mixes_gpus || format_ == TelemetryFormat::smi_processes))
            report_.series.back().state = state_of(series, sightings, node_gpus);
        collect_sums(series, node_gpus, result);
    }
    fit_clocks();
    nodes_.finish(report_, result.sums_by_host_rank);
    report_.serves_jobs = !result.sums_by_host_rank.empty();
    if (std::string why = problem(); why.empty()) {
        result.report = std::move(report_);
    } else {
        result.report.problem = std::move(why);
        result.report.lacks_measures = report_.rejected.count() <= 1;
    }
    return result;
}

}  // namespace sluice
