// How a Reducer finds the series of a sample, and the jobs for which the sample counts.
#include <algorithm>
#include <memory>
#include <utility>

#include "base/error.hpp"
#include "telemetry/reduce/reducer.hpp"

namespace sluice {

Reducer::Series& Reducer::series(std::string_view node, std::string_view gpu, std::string_view uuid) {
    SeriesKey key{std::string{node}, std::string{gpu}, format_};
    std::string id = gpu_key(uuid);
    // Lines without a UUID and lines with one are about the same GPU, as long as no second UUID turns up.
    if (const auto known = series_.lower_bound(key);
        known != series_.end() && known->first.node == node && known->first.gpu == gpu) {
        Series& series = known->second;
        if (series.uuid_.empty() && !id.empty()) identify(series, id);
        if (id.empty() || id == series.uuid_) return series;
    }
    key.uuid = id;
    const auto [entry, is_new] = series_.try_emplace(std::move(key));
    Series& series = entry->second;
    if (!is_new) return series;
    if (series_.size() > max_series_per_file) {
        fail("{} names more than the limit of {} GPUs; check its GPU column, or split it", file_, max_series_per_file);
    }
    series.key_ = &entry->first;
    series.is_part_of_card_ = entry->first.is_part_of_card();
    series.jobs_ = &attribution_.on(node);
    identify(series, std::move(id));
    flow_of(series, Channel::power).busy_above = settings_.working_power_mw;
    if (corrections_ && corrections_->by_series.contains(entry->first))
        series.corrections_ = corrections_->by_series[entry->first];
    if (const auto covered = covered_until_.find(entry->first); covered != covered_until_.end()) {
        for (std::size_t i = 0; i < series.flows_.size(); ++i) series.flows_[i].covered_until_ms = covered->second[i];
    }
    return series;
}

void Reducer::identify(Series& series, std::string uuid) const {
    series.uuid_ = std::move(uuid);
    // The parts of a card share its UUID.
    series.granted_ =
        &attribution_.granted(series.node(), series.key_->gpu, series.is_part_of_card_ ? "" : series.uuid_);
    series.until_ms_ = series.from_ms_;
}

void Reducer::note_percent(Series& series) {
    series.corrections_.is_in_percent = true;
    if (!corrections_ || corrections_->is_final) return;
    corrections_->by_series[*series.key_].is_in_percent = true;
    corrections_->has_news = true;
}

Reducer::Tracks* Reducer::tracks_of(Series& series, const JobInterval* job, bool by_label) {
    if (!job || !job->is_wanted || job->gpus <= 0) return nullptr;
    JobTracks& of_job = series.by_job_[job->record_id];
    of_job.job = job;
    std::unique_ptr<Tracks>& tracks = by_label ? of_job.by_label : of_job.by_node;
    if (tracks) return tracks.get();
    tracks = std::make_unique<Tracks>();
    if (settings_.makes_profiles) tracks->grid = {job->start_s, job->end_s, job->is_running};
    if (const JobSums* counted = counted_.of(*job)) {
        const SeriesKey key{series.node(), series.key_->gpu, format_, series.uuid_};
        const auto gpu = std::ranges::find_if(counted->gpus, [&](const GpuSums& each) { return each.is_of(key); });
        if (gpu != counted->gpus.end()) tracks->counted = by_label ? &gpu->by_label : &gpu->by_node;
    }
    return tracks.get();
}

void Reducer::find_owners(Series& series, std::int64_t time_ms, const LabelMatch& match) {
    if (time_ms >= series.from_ms_ && time_ms < series.until_ms_ && match.label_hash == series.label_) return;
    Owners owners;
    owners.by_node = series.jobs_->sole_gpu_jobs().holder_at(time_ms, owners);
    if (owners.by_node && !match.admits(*owners.by_node)) owners.by_node = nullptr;
    owners.by_label =
        match.label_hash != 0 ? match.holder_at(time_ms, owners) : series.granted_->holder_at(time_ms, owners);
    series.by_label_ = tracks_of(series, owners.by_label, true);
    series.by_node_ = tracks_of(series, owners.by_node, false);
    series.from_ms_ = owners.from_ms;
    series.until_ms_ = owners.until_ms;
    series.label_ = match.label_hash;
    series.shows_jobs |= match.label_hash != 0;
}

}  // namespace sluice
