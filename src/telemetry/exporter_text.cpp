#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <deque>
#include <optional>

#include "base/sorted_spool.hpp"
#include "base/text.hpp"
#include "base/time_reader.hpp"
#include "model/host_list.hpp"
#include "telemetry/exposition.hpp"
#include "telemetry/log_reader.hpp"
#include "telemetry/metric_table.hpp"

namespace sluice {
namespace {

// Label sets come and go with jobs and pods, so the ones that are remembered are forgotten now and then.
constexpr std::size_t most_label_sets = 20'000;
constexpr std::size_t sort_run_bytes = std::size_t{4} << 20;

// A sample of these that names no GPU is a fault.
bool is_of_use(Measure measure) {
    return measure <= Measure::memory_total || measure == Measure::gpu_job;
}

bool is_reduced(Measure measure, const Reducer& reducer) {
    if (measure == Measure::power) return reducer.wants_power();
    if (measure == Measure::processes || measure == Measure::process_memory) return reducer.wants_moments();
    return is_of_use(measure) || measure == Measure::cgroup_cpu_time || measure == Measure::cgroup_rss ||
           measure == Measure::cgroup_shmem;
}

struct Sample {
    Measure measure;
    std::int64_t time_ms;
    Maybe value;
    std::string_view job;
    std::string_view pod;  // only if moments are wanted
};

// Joins the lines that one scrape has about one GPU, which come in any order.
class GpuJoin {
public:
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
        for (std::size_t channel = 0; channel < scrape_.held.size(); ++channel) {
            if (const auto value = std::exchange(scrape_.held[channel], std::nullopt)) {
                send(static_cast<Channel>(channel), *value, {digits.data(), scrape_.job > 0 ? digits.size() : 0});
            }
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

// So that bytes sort as numbers do.
void append_big_endian(std::string& bytes, std::uint64_t number, int size) {
    while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
}

std::int64_t take_big_endian(std::string_view& bytes, int size) {
    std::uint64_t number = 0;
    for (; size > 0; --size, bytes.remove_prefix(1)) number = number << 8 | static_cast<std::uint8_t>(bytes[0]);
    return static_cast<std::int64_t>(number);
}

class ExporterTextReader final : public LogReader {
public:
    ExporterTextReader(const ReaderSetup& setup, const MetricChanges& metrics, Tick tick)
        : setup_{setup}, table_{metrics, "telemetry-metrics"}, tick_{std::move(tick)}, times_{setup.zone} {}

    void read(std::string_view lines, std::uint64_t offset) override {
        for (std::string_view rest = lines; !rest.empty();) {
            const std::uint64_t line_offset = offset + (lines.size() - rest.size());
            const std::string_view line = trim(without_bom(take_line(rest)));
            if (line.empty() || line[0] == '#' || read_sample(line)) continue;
            setup_.reducer.reject(line_offset, fmt::format("{} is not a whole sample", excerpt(line)));
        }
    }

    void finish() override {
        std::size_t count = 0;
        dumped_.for_each([&](std::string_view bytes) {
            if (++count % 65'536 == 0) tick_(0);
            Subject& subject = subjects_[static_cast<std::size_t>(take_big_endian(bytes, 4))];
            const std::int64_t time_ms = take_big_endian(bytes, 8);
            const auto measure = static_cast<Measure>(take_big_endian(bytes, 1));
            const std::int64_t value = take_big_endian(bytes, 8);
            deliver(subject, {measure, time_ms, value, take_until(bytes, '\n'), bytes});
        });
        for (Subject& subject : subjects_) {
            if (subject.gpu) subject.gpu->finish_scrape();
        }
    }

private:
    // A GPU, or a job's cgroup on one node.
    struct Subject {
        std::size_t number = 0;
        std::unique_ptr<GpuJoin> gpu;
        Reducer::Cgroup* cgroup = nullptr;
    };

    // What one set of labels speaks of: no subject if they name no GPU, or no whole job.
    struct Target {
        Subject* subject = nullptr;
        std::string job;
        std::string pod = {};
    };

    std::string node_of(const Labels& labels) const {
        // Under Kubernetes the host name is the exporter's pod, and a scrape from the node itself says localhost.
        for (const std::string_view host : {labels.host, labels.target}) {
            std::string node = node_key(host);
            if (contains(node, "dcgm-exporter")) break;
            if (!node.empty() && node != "localhost" && node != "127.0.0.1") return node;
        }
        return setup_.node;
    }

    Subject* subject_for(const void* identity) {
        Subject*& subject = subjects_by_identity_[identity];
        if (!subject) subject = &subjects_.emplace_back(Subject{subjects_.size(), nullptr, nullptr});
        return subject;
    }

    Target gpu_target(const Labels& labels) {
        const std::string key = labels.gpu_key();
        if (key.empty()) return {};
        Reducer::Series& series = setup_.reducer.series(node_of(labels), key);
        if (!labels.uuid.empty()) series.uuid = labels.uuid;
        Subject* const subject = subject_for(&series);
        if (!subject->gpu) subject->gpu = std::make_unique<GpuJoin>(setup_.reducer, series);
        if (labels.gpu_minor()) series.minor_number = labels.gpu_minor();
        const bool has_pod = setup_.reducer.wants_moments() && !labels.pod.empty();
        return {subject, std::string{labels.job},
                has_pod ? fmt::format("{}/{}", labels.pod_namespace, labels.pod) : ""};
    }

    Target cgroup_target(const Labels& labels) {
        if (labels.cgroup_job().empty()) return {};
        Reducer::Cgroup& cgroup = setup_.reducer.cgroup(node_of(labels), labels.cgroup_job());
        Subject* const subject = subject_for(&cgroup);
        subject->cgroup = &cgroup;
        return {subject, {}};
    }

    // Null if the labels are malformed.
    const Target* target_for(std::string_view label_text, bool is_cgroup) {
        auto& targets = is_cgroup ? cgroup_targets_ : gpu_targets_;
        const absl::string_view key{label_text.data(), label_text.size()};
        if (const auto known = targets.find(key); known != targets.end()) return &known->second;
        const auto labels = parse_labels(label_text);
        if (!labels) return nullptr;
        if (targets.size() == most_label_sets) targets.clear();
        return &targets.try_emplace(key, is_cgroup ? cgroup_target(*labels) : gpu_target(*labels)).first->second;
    }

    bool read_sample(std::string_view line) {
        const auto exposed = parse_sample(line);
        if (!exposed) return false;
        const Metric* metric = table_.find(exposed->name);
        if (!metric || !is_reduced(metric->measure, setup_.reducer)) return true;
        const Maybe time_ms = exposed->time.empty() ? no_time : times_.milliseconds(exposed->time);
        const Target* target = time_ms ? target_for(exposed->labels, is_of_cgroup(metric->measure)) : nullptr;
        if (!target) return false;
        if (!target->subject) return !is_of_use(metric->measure);

        const Sample sample{metric->measure, *time_ms, metric->value_of(exposed->number), target->job, target->pod};
        if (line[0] != '{') {
            deliver(*target->subject, sample);
        } else if (sample.value && sample.time_ms >= 0) {
            set_aside(*target->subject, sample);
        }
        return line[0] != '{' || sample.time_ms >= 0;
    }

    // promtool prints series after series, and a GPU has new ones for each job, so a dump must be sorted by time.
    // Its NaN only marks where a series ends.
    void set_aside(const Subject& subject, const Sample& sample) {
        sort_key_.clear();
        append_big_endian(sort_key_, subject.number, 4);
        append_big_endian(sort_key_, static_cast<std::uint64_t>(sample.time_ms), 8);
        append_big_endian(sort_key_, static_cast<std::uint64_t>(sample.measure), 1);
        append_big_endian(sort_key_, static_cast<std::uint64_t>(*sample.value), 8);
        dumped_.add(sort_key_.append(sample.job).append(1, '\n').append(sample.pod));
    }

    void deliver(Subject& subject, const Sample& sample) {
        if (subject.gpu) return subject.gpu->add(sample);
        if (!sample.value || sample.time_ms == no_time) return;
        const CgroupMeasure measure = sample.measure == Measure::cgroup_cpu_time ? CgroupMeasure::cpu_ms
                                      : sample.measure == Measure::cgroup_rss    ? CgroupMeasure::rss_bytes
                                                                                 : CgroupMeasure::shmem_bytes;
        setup_.reducer.add(*subject.cgroup, measure, sample.time_ms, *sample.value);
    }

    ReaderSetup setup_;
    MetricTable table_;
    Tick tick_;
    TimeReader times_;
    std::deque<Subject> subjects_;
    absl::flat_hash_map<const void*, Subject*> subjects_by_identity_;
    absl::flat_hash_map<std::string, Target> gpu_targets_, cgroup_targets_;
    SortedSpool dumped_{sort_run_bytes};
    std::string sort_key_;
};

}  // namespace

bool is_exporter_text(std::string_view head) {
    while (!head.empty()) {
        const std::string_view line = trim(take_line(head));
        if (line.starts_with("# HELP ") || line.starts_with("# TYPE ")) return true;
        if (contains(line, "=\"") && parse_sample(line)) return true;
    }
    return false;
}

std::unique_ptr<LogReader> exporter_text_reader(const ReaderSetup& setup, const MetricChanges& metrics,
                                                const Tick& tick) {
    return std::make_unique<ExporterTextReader>(setup, metrics, tick);
}

}  // namespace sluice
