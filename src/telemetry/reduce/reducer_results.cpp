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

}  // namespace

SeriesReport Reducer::summarise(const Series& series) {
    SeriesReport report;
    report.key = *series.key_;
    report.uuid = series.uuid_;
    report.shows_pods = series.shows_pods;
    for (std::size_t i = 0; i < series.flows_.size(); ++i) {
        const SampleOrder& order = series.flows_[i].order;
        report.first_ms[i] = order.first_ms();
        report.last_ms[i] = order.last_ms();
        report.sure_first_ms[i] = order.sure_first_ms();
        report.sure_last_ms[i] = std::max(order.sure_first_ms(), order.sure_last_ms());
        report.samples = std::max(report.samples, series.flows_[i].seen);
        report.dropped = std::max(report.dropped, series.flows_[i].dropped);
    }
    const ChannelTotals& utilized = series.flows_[utilization].kept;
    const ChannelTotals& active = series.flows_[engine].kept;
    const ChannelTotals& busy =
        engine_stands_in(utilized.sum, utilized.samples, active.sum, active.samples) ? active : utilized;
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

SampleSums Reducer::take_sums(const Series& series, Tracks& tracks, bool is_own_power) const {
    SampleSums sums = std::move(tracks.sums);
    if (!is_own_power) sums[GpuSignal::power].forget_work();
    if (SignalSums& activity = sums[GpuSignal::activity]; activity.samples > 0) {
        activity.busy_samples = activity.samples;
        activity.spans = {{activity.first_busy_ms, activity.last_busy_ms}};
    }
    const GpuSignal polled = sums[GpuSignal::utilization].samples > 0 ? GpuSignal::utilization : GpuSignal::engine;
    const std::vector<SampleSpan>& spans = sums[polled].spans;
    const auto errors = gpu_errors_.find(series.node());
    if (errors == gpu_errors_.end() || spans.empty()) return sums;
    const auto end = errors->second.upper_bound(spans.back().last_ms);
    for (auto time_ms = errors->second.lower_bound(spans.front().first_ms); time_ms != end; ++time_ms) {
        if (!tracks.has_counted(polled, *time_ms).is_inside) sums.note_errors(1, *time_ms, *time_ms);
    }
    return sums;
}

void Reducer::collect_sums(Series& series, std::int64_t node_gpus, Reduction& result) const {
    const bool is_own_power = has_own_power(series);
    const SeriesKey key{series.node(), series.key_->gpu, format_, series.uuid_};
    for (auto& [record_id, of_job] : series.by_job_) {
        GpuSums sums;
        sums.shows_utilization = series.flows_[utilization].kept.max > 0;
        if (of_job.by_label) sums.by_label = take_sums(series, *of_job.by_label, is_own_power);
        if (of_job.by_node && of_job.job->gpus >= node_gpus && !report_.mixes_gpus)
            sums.by_node = take_sums(series, *of_job.by_node, is_own_power);
        if (sums.by_label.samples() + sums.by_node.samples() == 0) continue;
        std::vector<SeriesSums>& list = result.sums_by_host_rank[of_job.job->host_rank].gpus;
        if (list.empty() || list.back().key != key) list.push_back({key, series.total_bytes, {}});
        list.back().jobs.push_back({record_id, pack_samples(sums)});
    }
}

GpuState Reducer::state_of(const Series& series, const Sightings& sightings, std::int64_t node_gpus) const {
    GpuState state = series.tracker_.state();
    state.minor_number = series.minor_number;
    keep_max(state.process_until, attribution_.unknown_job_until(series.node(), series.key_->gpu, state.last_seen));
    for (const NodeJobs* jobs : {series.jobs_, &attribution_.anywhere()}) {
        for (const JobInterval* job : jobs->gpu_jobs()) {
            if (job->start_s > state.last_seen) continue;
            const auto of_job = series.by_job_.find(job->record_id);
            const bool is_seen_here = of_job != series.by_job_.end() && of_job->second.is_labelled();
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
        if (series.shows_jobs || series.shows_pods || flow.work.empty()) continue;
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
        for (const Channel channel : {Channel::utilization, Channel::engine, Channel::memory, Channel::power})
            end_stretch(flow_of(series, channel), channel);
        gpus_by_node[key.node].insert(key.gpu);
        if (!wants_moments()) continue;
        for (const auto& [record_id, of_job] : series.by_job_)
            sightings[{key.node, record_id}] += of_job.is_labelled() ? 1 : 0;
    }
    Reduction result;
    for (auto& [key, series] : series_) {
        const std::int64_t node_gpus = std::ssize(gpus_by_node[key.node]);
        report_.series.push_back(summarise(series));
        if (!series.tracker_.is_empty() && (!report_.mixes_gpus || format_ == TelemetryFormat::smi_processes))
            report_.series.back().state = state_of(series, sightings, node_gpus);
        collect_sums(series, node_gpus, result);
    }
    fit_clocks();
    nodes_.finish(report_, result.sums_by_host_rank);
    report_.serves_jobs = !result.sums_by_host_rank.empty() || counted_.has_any();
    if (std::string why = problem(); why.empty()) {
        result.report = std::move(report_);
    } else {
        result.report.problem = std::move(why);
        result.report.lacks_measures = report_.rejected.count() <= 1;
    }
    return result;
}

}  // namespace sluice
