#include <absl/container/flat_hash_map.h>

#include <cstring>
#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "base/external_sort.hpp"
#include "base/text.hpp"
#include "base/time_reader.hpp"
#include "telemetry/exporter/exposition.hpp"
#include "telemetry/exporter/known_series.hpp"
#include "telemetry/exporter/metric_table.hpp"
#include "telemetry/exporter/sample_faults.hpp"
#include "telemetry/exporter/scrape_meaning.hpp"
#include "telemetry/reduce/gpu_join.hpp"
#include "telemetry/telemetry_reader.hpp"

namespace sluice {
namespace {

constexpr std::size_t sort_run_bytes = std::size_t{4} << 20;

// A sample of these that names no GPU is a fault.
bool is_of_use(Measure measure) {
    return measure <= Measure::memory_total || measure == Measure::gpu_job;
}

bool is_reduced(Measure measure, const Reducer& reducer) {
    using enum Measure;
    if (measure == processes || measure == process_memory) return reducer.wants_moments();
    return measure != energy && measure != gpu_index && measure != cgroup_cpus && measure != cgroup_limit;
}

using Sample = GpuJoin::Sample;

// So that bytes sort as numbers do.
void append_big_endian(std::string& bytes, std::uint64_t number, int size) {
    while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
}

std::int64_t take_big_endian(std::string_view& bytes, int size) {
    std::uint64_t number = 0;
    for (; size > 0; --size, bytes.remove_prefix(1)) number = number << 8 | static_cast<std::uint8_t>(bytes[0]);
    return static_cast<std::int64_t>(number);
}

class ExporterTextReader final : public TelemetryReader {
public:
    ExporterTextReader(const ReaderSetup& setup, const MetricChanges& metrics, Tick tick)
        : setup_{setup}, table_{metrics, "telemetry-metrics"}, tick_{std::move(tick)}, times_{setup.zone} {}

    void read(std::string_view lines, std::uint64_t offset) override {
        for (std::string_view rest = read_as_before(lines); !rest.empty(); rest = read_as_before(rest)) {
            const std::uint64_t line_offset = offset + (lines.size() - rest.size());
            const std::string_view line = trim(without_bom(take_line(rest)));
            if (line.empty() || line[0] == '#' || read_sample(line)) continue;
            setup_.reducer.reject(line_offset, fault_in_sample(line, times_));
        }
    }

    // Only a time stamp of the usual length shows that the value before it is whole.
    bool may_be_cut(std::string_view line) const override {
        const auto exposed = parse_sample(trim(line));
        return exposed && exposed->time.size() < time_bytes_;
    }

    void finish() override {
        if (const std::string problem = unknown_.problem(); !problem.empty())
            setup_.reducer.note_unknown_measures(problem);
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
        bool has_cache_in_rss = false;
        std::int64_t cpu_time_ms = no_time;  // when `cpu` was scraped
        CpuTimeParts cpu = {};
        GpuOwners early_owners = {};  // named before the GPU's first figure
    };

    // What one set of labels speaks of: no subject if they name no GPU, or no whole job.
    struct Target {
        Subject* subject = nullptr;
        std::string job;
        std::string pod = {};
        std::string failed_node = {};  // of an error that is about a whole node
    };

    // No metric if it is not one that is reduced.
    struct Series {
        const Metric* metric = nullptr;
        Target target = {};
        bool needs_zeros = true;
        Measure measure = Measure::utilization;
    };

    struct Stamp {
        std::uint64_t head = 0;
        std::uint64_t tail = 0;
        Maybe ms;
    };

    std::string node_of(const Labels& labels) const {
        if (setup_.is_node_given) return setup_.node;
        const std::string node = labels.node();
        return node.empty() ? setup_.node : node;
    }

    Subject* subject_for(const void* identity) {
        Subject*& subject = subjects_by_identity_[identity];
        if (!subject) subject = &subjects_.emplace_back(Subject{subjects_.size(), nullptr, nullptr});
        return subject;
    }

    // An owner can be named before its GPU's first figure, and both must come to one subject.
    Subject*& named_subject(const Labels& labels) {
        return subjects_by_name_[node_of(labels).append(1, '\n').append(labels.shared_name())];
    }

    Subject* gpu_subject(Reducer::Series& series, const Labels& labels) {
        Subject* nameless = nullptr;
        Subject*& named = labels.shared_name().empty() ? nameless : named_subject(labels);
        if (named && !named->gpu) subjects_by_identity_.try_emplace(&series, named);
        Subject* const subject = named = subject_for(&series);
        if (!subject->gpu)
            subject->gpu = std::make_unique<GpuJoin>(setup_.reducer, series, std::move(subject->early_owners));
        return subject;
    }

    Target owner_target(const Labels& labels) {
        Subject*& named = named_subject(labels);
        if (!named) named = &subjects_.emplace_back(Subject{subjects_.size(), nullptr, nullptr});
        return {named, std::string{labels.job}};
    }

    Target gpu_target(const Labels& labels) {
        const std::string key = labels.gpu_key();
        if (key.empty()) return {};
        Reducer::Series& series = setup_.reducer.series(node_of(labels), key, labels.uuid);
        series.shows_pods |= !labels.pod.empty();
        Subject* const subject = gpu_subject(series, labels);
        if (labels.gpu_minor()) series.minor_number = labels.gpu_minor();
        const bool has_pod = setup_.reducer.wants_moments() && !labels.pod.empty();
        return {subject, std::string{labels.job}, has_pod ? pod_path(labels.pod_namespace, labels.pod) : ""};
    }

    Target cgroup_target(const Labels& labels) {
        if (labels.cgroup_job().empty()) return {};
        Reducer::Cgroup& cgroup = setup_.reducer.cgroup(node_of(labels), labels.cgroup_job());
        Subject* const subject = subject_for(&cgroup);
        subject->cgroup = &cgroup;
        subject->has_cache_in_rss = labels.has_cache_in_rss();
        return {subject, {}};
    }

    // Nothing if the labels of a metric that is reduced are malformed.
    std::optional<Series> series_of(const Exposed& exposed) {
        const Metric* metric = table_.find(exposed.name);
        unknown_.note(exposed, metric || is_of_cgroup_exporter(exposed.name));
        if (!metric || !is_reduced(metric->measure, setup_.reducer)) return Series{};
        const auto labels = parse_labels(exposed.labels, exposed.name);
        if (!labels) return std::nullopt;
        const Measure measure = measure_of(*metric, *labels);
        switch (role_of(measure, *labels)) {
            case SeriesRole::none: return Series{};
            case SeriesRole::gpu_owner: return Series{metric, owner_target(*labels), false, measure};
            case SeriesRole::exporter_error: return Series{metric, {nullptr, {}, {}, node_of(*labels)}, false};
            case SeriesRole::cgroup_figure: return Series{metric, cgroup_target(*labels), true, measure};
            case SeriesRole::gpu_name: gpu_target(*labels); return Series{};
            default: return Series{metric, gpu_target(*labels), !is_media_activity(measure), measure};
        }
    }

    // Of the thirteen digits that UsualEnd finds. All the lines of a scrape have the same.
    Maybe usual_time_ms(std::string_view digits) {
        const std::uint64_t head = word_at(digits.data());
        const std::uint64_t tail = word_at(digits.data() + 5);
        if (head != last_time_.head || tail != last_time_.tail)
            last_time_ = {head, tail, times_.usual_milliseconds(digits)};
        return last_time_.ms;
    }

    // Takes comments, and lines of known series that end as exporters end theirs, and gives the rest.
    [[gnu::flatten]] std::string_view read_as_before(std::string_view lines) {
        const char* at = lines.data();
        const char* const end = at + lines.size();
        while (at != end && *at != '{') {
            const char* const next = *at == '#' ? after_line(at, end) : take_known_sample({at, end});
            if (!next) break;
            at = next;
        }
        return {at, end};
    }

    static const char* after_line(const char* at, const char* end) {
        const auto* const line_end =
            static_cast<const char*>(std::memchr(at, '\n', static_cast<std::size_t>(end - at)));
        return line_end ? line_end + 1 : nullptr;
    }

    // The start of the next line, or null.
    const char* take_known_sample(std::string_view lines) {
        const auto* known = known_.predicted(lines);
        if (!known) return nullptr;
        const UsualEnd end{lines.data() + known->start.size()};
        if (!end.next_line()) return nullptr;
        const Series& series = known->meaning;
        if (series.metric && (series.needs_zeros || end.number() > 0)) {
            const Maybe time_ms = end.time().empty() ? no_time : usual_time_ms(end.time());
            if (!time_ms || !series.target.subject) return nullptr;
            deliver(*series.target.subject, sample_of(series, *time_ms, end.number()));
        }
        known_.advance();
        return end.next_line();
    }

    Sample sample_of(const Series& series, std::int64_t time_ms, double number) const {
        const Metric& metric = *series.metric;
        if (metric.may_be_percent && series.target.subject->gpu) [[unlikely]] {
            Reducer::Series& gpu = series.target.subject->gpu->series();
            if (!gpu.is_in_percent() && metric.shows_percent(number)) setup_.reducer.note_percent(gpu);
            if (gpu.is_in_percent()) number /= 100;
        }
        return {series.measure, time_ms, metric.value_of(number), series.target.job, series.target.pod};
    }

    void note_error(const Series& series, std::int64_t time_ms) const {
        if (series.metric->measure == Measure::gpu_error)
            return setup_.reducer.note_gpu_exporter_error(series.target.failed_node, time_ms);
        setup_.reducer.note_cgroup_exporter_error(series.target.failed_node, time_ms);
    }

    bool read_sample(std::string_view line) {
        const auto exposed = parse_sample(line);
        if (!exposed) return false;
        const std::string_view last = exposed->labels.data() ? exposed->labels : exposed->name;
        const std::string_view start{line.data(), last.data() + last.size() + (exposed->labels.data() ? 1 : 0)};
        const Metric* metric = table_.find(exposed->name);
        const bool needs_time = metric && is_reduced(metric->measure, setup_.reducer) && !exposed->time.empty();
        const Maybe time_ms = needs_time ? times_.milliseconds(exposed->time) : no_time;
        const Series* series = time_ms ? known_.find_or_add(start, [&] { return series_of(*exposed); }) : nullptr;
        if (!series || !series->metric) return series != nullptr;
        time_bytes_ = exposed->time.size();
        if (!series->needs_zeros && !(exposed->number > 0)) return true;
        if (!series->target.failed_node.empty() && *time_ms != no_time) note_error(*series, *time_ms);
        if (!series->target.subject) return !is_of_use(series->metric->measure);

        const Sample sample = sample_of(*series, *time_ms, exposed->number);
        if (line[0] != '{') {
            deliver(*series->target.subject, sample);
        } else if (sample.value && sample.time_ms >= 0) {
            set_aside(*series->target.subject, sample);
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
        if (sample.measure == Measure::gpu_owner) return subject.early_owners.add(sample.time_ms, sample.job);
        if (!sample.value || sample.time_ms == no_time) return;
        if (CpuTimeParts::is_part(sample.measure)) return add_cpu_part(subject, sample);
        setup_.reducer.add(*subject.cgroup, cgroup_measure_of(sample.measure, subject.has_cache_in_rss), sample.time_ms,
                           *sample.value);
    }

    void add_cpu_part(Subject& subject, const Sample& sample) const {
        if (std::exchange(subject.cpu_time_ms, sample.time_ms) != sample.time_ms) subject.cpu = {};
        if (const Maybe cpu_ms = subject.cpu.add(sample.measure, sample.value))
            setup_.reducer.add(*subject.cgroup, CgroupMeasure::cpu_ms, sample.time_ms, *cpu_ms);
    }

    ReaderSetup setup_;
    MetricTable table_;
    Tick tick_;
    TimeReader times_;
    Stamp last_time_;
    std::deque<Subject> subjects_;
    absl::flat_hash_map<const void*, Subject*> subjects_by_identity_;
    std::map<std::string, Subject*> subjects_by_name_;
    KnownSeries<Series> known_;
    ExternalSort dumped_{sort_run_bytes};
    std::string sort_key_;
    UnknownMetrics unknown_;
    std::size_t time_bytes_ = 0;  // of a recent line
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

std::unique_ptr<TelemetryReader> exporter_text_reader(const ReaderSetup& setup, const MetricChanges& metrics,
                                                      const Tick& tick) {
    return std::make_unique<ExporterTextReader>(setup, metrics, tick);
}

}  // namespace sluice
