// Joins the lines that one scrape has about one GPU, which come in any order.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "telemetry/metric_table.hpp"
#include "telemetry/reducer.hpp"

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
            case Measure::engine_activity: return pass(Channel::engine, sample);
            case Measure::memory_used: scrape_.used = sample.value; return pass(Channel::memory, sample);
            case Measure::memory_used_and_reserved: return pass(Channel::memory, sample);
            case Measure::memory_free: scrape_.free = sample.value; return;
            case Measure::memory_reserved: scrape_.reserved = sample.value; return;
            case Measure::memory_total: scrape_.total = sample.value; return;
            case Measure::gpu_job: scrape_.job = sample.value; return;
            default: return;
        }
    }

    void finish_scrape() {
        flush();
        if (!reducer_.wants_moments()) return;
        Moment& moment = scrape_.moment;
        if (!moment.utilization_ppm) moment.utilization_ppm = scrape_.engine;
        moment.time_ms = scrape_.time_ms;
        moment.pod = pod_;
        // Power or processes alone, from an exporter that is scraped at other moments, are no sample of use.
        if (moment.utilization_ppm || moment.used_bytes) {
            moment.has_process = std::exchange(has_process_, false);
            reducer_.observe(series_, moment);
        }
        pod_.clear();
    }

private:
    void note(const Sample& sample) {
        Moment& moment = scrape_.moment;
        const Measure measure = sample.measure;
        if (measure == Measure::utilization) moment.utilization_ppm = sample.value;
        if (measure == Measure::engine_activity) scrape_.engine = sample.value;
        if (measure == Measure::memory_used || measure == Measure::memory_used_and_reserved)
            moment.used_bytes = sample.value;
        has_process_ |= measure == Measure::process_memory || (measure == Measure::processes && sample.value > 0);
        moment.has_job |= !sample.job.empty() || (measure == Measure::gpu_job && sample.value > 0);
        // Of pods that share the GPU, the same one in every scrape.
        if (!sample.pod.empty() && (pod_.empty() || sample.pod < pod_)) pod_ = sample.pod;
    }

    void flush() {
        // dcgm-exporter's default metrics have no total.
        if (!scrape_.total && scrape_.used && scrape_.free) {
            scrape_.total = *scrape_.used + *scrape_.free + scrape_.reserved.value_or(0);
        }
        if (!series_.total_bytes) series_.total_bytes = scrape_.total;
        const fmt::format_int digits{scrape_.job.value_or(0)};
        const std::string_view job{digits.data(), scrape_.job > 0 ? digits.size() : 0};
        for (std::size_t channel = 0; channel < scrape_.held.size(); ++channel) {
            auto& held = scrape_.held[channel];
            if (held) send(static_cast<Channel>(channel), *held, job);
            held.reset();
        }
    }

    struct OneScrape {
        std::int64_t time_ms = no_time;
        Maybe used, free, reserved, total, job, engine;
        Moment moment;
        ByChannel<std::optional<Maybe>> held;
    };

    // A sample without a job label waits for the gauge that may name its job.
    void pass(Channel channel, const Sample& sample) {
        if (!sample.job.empty()) return send(channel, sample.value, sample.job);
        auto& held = scrape_.held[static_cast<std::size_t>(channel)];
        if (held) flush();
        held.emplace(sample.value);
    }

    void send(Channel channel, Maybe value, std::string_view job) {
        if (job != job_) claim_ = reducer_.claim(series_, job_ = job);
        reducer_.add(series_, channel, scrape_.time_ms, value, claim_);
    }

    Reducer& reducer_;
    Reducer::Series& series_;
    OneScrape scrape_;
    std::string pod_;
    bool has_process_ = false;
    std::string job_;
    Claim claim_;
};

}  // namespace sluice
