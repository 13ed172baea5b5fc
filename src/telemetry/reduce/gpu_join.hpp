// Joins the lines that one scrape has about one GPU, which come in any order.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "telemetry/exporter/gpu_owners.hpp"
#include "telemetry/exporter/scrape_meaning.hpp"
#include "telemetry/reduce/reducer.hpp"

namespace sluice {

class GpuJoin {
public:
    struct Sample {
        Measure measure;
        std::int64_t time_ms;
        Maybe value;
        std::string_view job;
        std::string_view pod;  // only if snapshots are wanted
    };

    GpuJoin(Reducer& reducer, Reducer::Series& series, GpuOwners owners = {})
        : reducer_{reducer}, series_{series}, owners_{std::move(owners)} {}

    Reducer::Series& series() const { return series_; }

    void add(const Sample& sample) {
        if (sample.time_ms != scrape_.time_ms) {
            finish_scrape();
            scrape_.figures.clear();
            scrape_.has_job_label = false;
            scrape_.held_activity.reset();
            scrape_.time_ms = sample.time_ms;
        }
        scrape_.figures.add(sample.measure, sample.value);
        if (reducer_.wants_moments()) {
            scrape_.has_job_label |= !sample.job.empty();
            keep_named_pod(pod_, sample.pod);
        }
        switch (sample.measure) {
            case Measure::power: return pass(Channel::power, sample);
            case Measure::utilization: return pass(Channel::utilization, sample);
            case Measure::engine_activity: add_activity(sample); return pass(Channel::engine, sample);
            case Measure::memory_used:
            case Measure::memory_used_and_reserved: return pass(Channel::memory, sample);
            case Measure::power_limit: return reducer_.set_power_limit(series_, sample.value);
            case Measure::sm_activity: return add_unit(GpuUnit::sm, sample);
            case Measure::tensor_activity: return add_unit(GpuUnit::tensor, sample);
            case Measure::encoder_activity:
            case Measure::decoder_activity: return add_activity(sample);
            case Measure::partition_activity:
            case Measure::tile_memory_used:
            case Measure::memory_share: jobs_of_parts_.emplace(sample.job); return;
            case Measure::gpu_owner: return owners_.add(sample.time_ms, sample.job);
            default: return;
        }
    }

    void finish_scrape() {
        if (!jobs_of_parts_.empty()) finish_parts();
        flush();
        if (!reducer_.wants_moments()) return;
        GpuSnapshot snapshot = scrape_.figures.snapshot(scrape_.time_ms, scrape_.has_job_label, pod_);
        has_process_ |= snapshot.has_process;
        // Power or processes alone, from an exporter that is scraped at other moments, are no sample of use.
        if (snapshot.utilization_ppm || snapshot.engine_ppm || snapshot.used_bytes) {
            snapshot.has_process = std::exchange(has_process_, false);
            reducer_.observe(series_, snapshot);
        }
        pod_.clear();
    }

private:
    void add_activity(const Sample& sample) {
        if (sample.job.empty()) return keep_max(scrape_.held_activity, sample.value);
        reducer_.add_activity(series_, scrape_.time_ms, sample.value, match_of(sample.job));
    }

    void add_unit(GpuUnit unit, const Sample& sample) {
        add_activity(sample);
        if (sample.job.empty()) return keep_max(scrape_.held_units[static_cast<std::size_t>(unit)], sample.value);
        reducer_.add_unit(series_, unit, scrape_.time_ms, sample.value, match_of(sample.job));
    }

    // The figures that take several lines.
    void finish_parts() {
        const GpuFigures& figures = scrape_.figures;
        for (const std::string& job : std::exchange(jobs_of_parts_, {})) {
            const Sample mean{Measure::engine_activity, scrape_.time_ms, figures.partition_ppm(), job, {}};
            add_activity(mean);
            if (mean.value && !figures[Measure::engine_activity]) pass(Channel::engine, mean);
            if (const Maybe bytes = figures.derived_used_bytes())
                pass(Channel::memory, {Measure::memory_used, scrape_.time_ms, bytes, job, {}});
        }
    }

    void flush() {
        if (!series_.total_bytes) series_.total_bytes = scrape_.figures.total_bytes();
        if (const Maybe number = scrape_.figures.gauge_job(); number != gauge_job_) {
            gauge_job_ = number;
            gauge_label_ = number ? std::to_string(*number) : "";
        }
        if (owners_.empty() || gauge_job_ || !send_to_owners()) send_held(gauge_label_);
        scrape_.held_units = {};
        scrape_.held = {};
    }

    // False if it has none.
    [[gnu::noinline]] bool send_to_owners() {
        const auto is_held = [](const auto& value) { return value.has_value(); };
        if (std::ranges::none_of(scrape_.held, is_held) && std::ranges::none_of(scrape_.held_units, is_held))
            return false;
        const std::set<std::string>& jobs = owners_.of_figures_at(scrape_.time_ms);
        for (const std::string& job : jobs) send_held(job);
        scrape_.has_job_label |= !jobs.empty();
        return !jobs.empty();
    }

    void send_held(std::string_view job) {
        if (scrape_.held_activity)
            reducer_.add_activity(series_, scrape_.time_ms, scrape_.held_activity, match_of(job));
        for (const GpuUnit unit : {GpuUnit::sm, GpuUnit::tensor}) {
            if (const Maybe ppm = scrape_.held_units[static_cast<std::size_t>(unit)])
                reducer_.add_unit(series_, unit, scrape_.time_ms, ppm, match_of(job));
        }
        for (std::size_t channel = 0; channel < scrape_.held.size(); ++channel) {
            if (const auto& held = scrape_.held[channel]) send(static_cast<Channel>(channel), *held, job);
        }
    }

    struct OneScrape {
        std::int64_t time_ms = no_time;
        GpuFigures figures;
        bool has_job_label = false;
        Maybe held_activity;
        std::array<Maybe, 2> held_units;
        ByChannel<std::optional<Maybe>> held;
    };

    // A sample without a job label waits for the gauge that may name its job.
    void pass(Channel channel, const Sample& sample) {
        if (!sample.job.empty()) return send(channel, sample.value, sample.job);
        auto& held = scrape_.held[static_cast<std::size_t>(channel)];
        if (held) flush();
        held.emplace(sample.value);
    }

    [[gnu::always_inline]] const LabelMatch& match_of(std::string_view job) {
        if (job.empty() ? !job_.empty() : job != job_) match_ = reducer_.match_label(series_, job_ = job);
        return match_;
    }

    void send(Channel channel, Maybe value, std::string_view job) {
        reducer_.add(series_, channel, scrape_.time_ms, value, match_of(job));
    }

    Reducer& reducer_;
    Reducer::Series& series_;
    GpuOwners owners_;
    OneScrape scrape_;
    std::set<std::string> jobs_of_parts_;
    std::string pod_;
    bool has_process_ = false;
    Maybe gauge_job_;
    std::string gauge_label_;
    std::string job_;
    LabelMatch match_;
};

}  // namespace sluice
