// Joins the lines that one scrape has about one GPU, which come in any order.
#pragma once

#include <fmt/format.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "telemetry/exporter/metric_table.hpp"
#include "telemetry/reduce/reducer.hpp"

namespace sluice {

class GpuJoin {
public:
    struct Sample {
        Measure measure;
        std::int64_t time_ms;
        Maybe value;
        std::string_view job;
        std::string_view pod;  // only if moments are wanted
    };

    GpuJoin(Reducer& reducer, Reducer::Series& series) : reducer_{reducer}, series_{series} {}

    Reducer::Series& series() const { return series_; }

    void add(const Sample& sample) {
        if (sample.time_ms != scrape_.time_ms) {
            finish_scrape();
            scrape_ = {};
            scrape_.time_ms = sample.time_ms;
        }
        if (reducer_.wants_moments()) note(sample);
        switch (sample.measure) {
            case Measure::power: return pass(Channel::power, sample);
            case Measure::utilization: return pass(Channel::utilization, sample);
            case Measure::engine_activity: add_activity(sample); return pass(Channel::engine, sample);
            case Measure::memory_used: scrape_.used = sample.value; return pass(Channel::memory, sample);
            case Measure::memory_used_and_reserved: return pass(Channel::memory, sample);
            case Measure::memory_free: scrape_.free = sample.value; return;
            case Measure::memory_reserved: scrape_.reserved = sample.value; return;
            case Measure::memory_total: scrape_.total = sample.value; return;
            case Measure::gpu_job: scrape_.job = sample.value; return;
            case Measure::power_limit: return reducer_.set_power_limit(series_, sample.value);
            case Measure::sm_activity:
            case Measure::tensor_activity:
            case Measure::encoder_activity:
            case Measure::decoder_activity: return add_activity(sample);
            case Measure::partition_activity: return add_die(sample);
            default: return;
        }
    }

    void finish_scrape() {
        if (!dies_.empty()) finish_dies();
        flush();
        if (!reducer_.wants_moments()) return;
        GpuSnapshot& moment = scrape_.moment;
        moment.time_ms = scrape_.time_ms;
        moment.pod = pod_;
        // Power or processes alone, from an exporter that is scraped at other moments, are no sample of use.
        if (moment.utilization_ppm || moment.engine_ppm || moment.used_bytes) {
            moment.has_process = std::exchange(has_process_, false);
            reducer_.observe(series_, moment);
        }
        pod_.clear();
    }

private:
    void note(const Sample& sample) {
        GpuSnapshot& moment = scrape_.moment;
        const Measure measure = sample.measure;
        if (measure == Measure::utilization) moment.utilization_ppm = sample.value;
        if (measure == Measure::engine_activity) moment.engine_ppm = sample.value;
        if (measure == Measure::power) moment.power_mw = sample.value;
        if (is_unit_activity(measure)) keep_max(moment.activity_ppm, sample.value);
        if (measure == Measure::memory_used || measure == Measure::memory_used_and_reserved)
            moment.used_bytes = sample.value;
        has_process_ |= measure == Measure::process_memory || (measure == Measure::processes && sample.value > 0);
        moment.has_job |= !sample.job.empty() || (measure == Measure::gpu_job && sample.value > 0);
        // Of pods that share the GPU, the same one in every scrape.
        if (!sample.pod.empty() && (pod_.empty() || sample.pod < pod_)) pod_ = sample.pod;
    }

    void add_activity(const Sample& sample) {
        if (sample.job.empty()) return keep_max(scrape_.held_activity, sample.value);
        reducer_.add_activity(series_, scrape_.time_ms, sample.value, claim_of(sample.job));
    }

    void add_die(const Sample& sample) {
        if (!sample.value) return;
        Dies& dies = dies_[std::string{sample.job}];
        dies.sum_ppm += *sample.value;
        ++dies.count;
    }

    // The mean over an AMD partition's dies is its engine's activity.
    void finish_dies() {
        for (const auto& [job, dies] : std::exchange(dies_, {})) {
            const Sample mean{Measure::engine_activity, scrape_.time_ms, dies.sum_ppm / dies.count, job, {}};
            scrape_.moment.engine_ppm = mean.value;
            add_activity(mean);
            pass(Channel::engine, mean);
        }
    }

    void flush() {
        // dcgm-exporter's default metrics have no total.
        if (!scrape_.total && scrape_.used && scrape_.free) {
            scrape_.total = *scrape_.used + *scrape_.free + scrape_.reserved.value_or(0);
        }
        if (!series_.total_bytes) series_.total_bytes = scrape_.total;
        const fmt::format_int digits{scrape_.job.value_or(0)};
        const std::string_view job{digits.data(), scrape_.job > 0 ? digits.size() : 0};
        if (scrape_.held_activity)
            reducer_.add_activity(series_, scrape_.time_ms, scrape_.held_activity, claim_of(job));
        for (std::size_t channel = 0; channel < scrape_.held.size(); ++channel) {
            auto& held = scrape_.held[channel];
            if (held) send(static_cast<Channel>(channel), *held, job);
            held.reset();
        }
    }

    struct Dies {
        std::int64_t sum_ppm = 0;
        std::int64_t count = 0;
    };

    struct OneScrape {
        std::int64_t time_ms = no_time;
        Maybe used, free, reserved, total, job, held_activity;
        GpuSnapshot moment;
        ByChannel<std::optional<Maybe>> held;
    };

    // A sample without a job label waits for the gauge that may name its job.
    void pass(Channel channel, const Sample& sample) {
        if (!sample.job.empty()) return send(channel, sample.value, sample.job);
        auto& held = scrape_.held[static_cast<std::size_t>(channel)];
        if (held) flush();
        held.emplace(sample.value);
    }

    const LabelMatch& claim_of(std::string_view job) {
        if (job != job_) claim_ = reducer_.claim(series_, job_ = job);
        return claim_;
    }

    void send(Channel channel, Maybe value, std::string_view job) {
        reducer_.add(series_, channel, scrape_.time_ms, value, claim_of(job));
    }

    Reducer& reducer_;
    Reducer::Series& series_;
    OneScrape scrape_;
    std::map<std::string, Dies> dies_;  // by job
    std::string pod_;
    bool has_process_ = false;
    std::string job_;
    LabelMatch claim_;
};

}  // namespace sluice
