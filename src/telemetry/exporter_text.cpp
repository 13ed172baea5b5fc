#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "base/text.hpp"
#include "base/time_reader.hpp"
#include "model/host_list.hpp"
#include "model/job.hpp"
#include "model/quantities.hpp"
#include "telemetry/log_reader.hpp"

namespace sluice {
namespace {

struct Metric {
    std::string_view name;
    std::optional<Channel> channel;  // none: free memory, which with the used gives the total
    std::int64_t unit;
};

constexpr auto metrics = std::to_array<Metric>({
    {"DCGM_FI_DEV_GPU_UTIL", Channel::utilization, percent_ppm},
    {"DCGM_FI_PROF_GR_ENGINE_ACTIVE", Channel::engine, full_ppm},
    {"DCGM_FI_DEV_FB_USED", Channel::memory, mebibyte},
    {"DCGM_FI_DEV_FB_FREE", std::nullopt, mebibyte},
    {"nvidia_smi_utilization_gpu_ratio", Channel::utilization, full_ppm},
    {"nvidia_smi_memory_used_bytes", Channel::memory, 1},
    {"nvidia_smi_memory_free_bytes", std::nullopt, 1},
});

// Label sets come and go with jobs and pods, so the ones that are remembered are forgotten now and then.
constexpr std::size_t most_label_sets = 20'000;

struct Labels {
    std::string_view gpu, instance, uuid, host, target, job;
};

std::string_view* slot_for(std::string_view key, Labels& labels) {
    if (key == "gpu") return &labels.gpu;
    if (key == "GPU_I_ID") return &labels.instance;
    if (key == "UUID" || key == "uuid") return &labels.uuid;
    if (key == "Hostname" || key == "hostname") return &labels.host;
    if (key == "instance") return &labels.target;
    if (key == "hpc_job" || key == "jobid") return &labels.job;
    return nullptr;
}

// The values that matter have no escapes, so theirs are only skipped.
std::optional<Labels> parse_labels(std::string_view text) {
    Labels labels;
    while (!(text = trim(text)).empty()) {
        const std::string_view key = trim(take_until(text, '='));
        text = trim(text);
        if (!text.starts_with('"')) return std::nullopt;
        std::size_t close = 1;
        while (close < text.size() && text[close] != '"') close += text[close] == '\\' ? 2U : 1U;
        if (close >= text.size()) return std::nullopt;
        if (std::string_view* slot = slot_for(key, labels)) *slot = text.substr(1, close - 1);
        text = trim(text.substr(close + 1));
        if (!text.empty() && !take_until(text, ',').empty()) return std::nullopt;
    }
    return labels;
}

std::optional<double> parse_value(std::string_view text) {
    if (text.starts_with('+')) text.remove_prefix(1);
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional{value} : std::nullopt;
}

// "name{...} 1", "name 1 1767226170000" or "name NaN".
bool has_sample_form(std::string_view line) {
    const auto in_name = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == ':'; };
    const auto* after = std::find_if_not(line.begin(), line.end(), in_name);
    if (after == line.begin() || is_digit(line[0]) || after == line.end()) return false;
    if (*after == '{') return is_digit(line.back()) || line.ends_with("NaN") || line.ends_with("Inf");
    std::string_view rest = trim({after, line.end()});
    return is_blank(*after) && parse_value(take_until(rest, ' ')) && (rest.empty() || parse_value(trim(rest)));
}

class ExporterTextReader final : public LogReader {
public:
    explicit ExporterTextReader(const ReaderSetup& setup) : setup_{setup}, times_{setup.zone} {}

    void read(std::string_view lines, std::uint64_t offset) override {
        for (std::string_view rest = lines; !rest.empty();) {
            const std::uint64_t line_offset = offset + (lines.size() - rest.size());
            const std::string_view line = trim(without_bom(take_line(rest)));
            if (line.empty() || line[0] == '#') continue;
            const auto* metric = std::find_if(metrics.begin(), metrics.end(), [&](const Metric& each) {
                return line.size() > each.name.size() && line[each.name.size()] == '{' && line.starts_with(each.name);
            });
            if (metric == metrics.end() ? !has_sample_form(line) : !read_sample(*metric, line)) {
                setup_.reducer.reject(line_offset, fmt::format("{} is not a whole sample", excerpt(line)));
            }
        }
    }

private:
    struct MemoryPair {
        std::int64_t time_ms = no_time;
        Maybe used;
        Maybe free;
    };

    struct Target {
        Reducer::Series* series;
        Claim claim;
    };

    const Target* target_for(std::string_view label_text) {
        const absl::string_view key{label_text.data(), label_text.size()};
        if (const auto known = targets_.find(key); known != targets_.end()) return &known->second;
        const auto labels = parse_labels(label_text);
        if (!labels || (labels->gpu.empty() && labels->uuid.empty())) return nullptr;

        std::string gpu{labels->gpu.empty() ? labels->uuid : labels->gpu};
        if (!labels->instance.empty()) gpu.append(".").append(labels->instance);
        // Under Kubernetes the host name is the exporter's pod, and a scrape from the node itself says localhost.
        std::string node = node_key(labels->host.empty() ? labels->target : labels->host);
        if (node.empty() || contains(node, "dcgm-exporter") || node == "localhost" || node == "127.0.0.1")
            node = setup_.node;
        Reducer::Series& series = setup_.reducer.series(node, gpu);
        if (targets_.size() == most_label_sets) targets_.clear();
        return &targets_.try_emplace(key, Target{&series, setup_.reducer.claim(series, labels->job)}).first->second;
    }

    bool read_sample(const Metric& metric, std::string_view line) {
        const std::size_t close = line.rfind('}');
        if (close == std::string_view::npos) return false;
        std::string_view rest = trim(line.substr(close + 1));
        const auto number = parse_value(take_until(rest, ' '));
        const Maybe time_ms = rest.empty() ? no_time : times_.milliseconds(trim(rest));
        const std::size_t open = metric.name.size() + 1;
        const Target* target = number && time_ms ? target_for(line.substr(open, close - open)) : nullptr;
        if (!target) return false;

        // Out of range are NaN and DCGM's codes for a blank.
        const bool is_memory = metric.channel.value_or(Channel::memory) == Channel::memory;
        const double scaled = *number * static_cast<double>(metric.unit);
        Maybe value;
        if (scaled >= 0 && scaled <= static_cast<double>(is_memory ? max_gpu_bytes : full_ppm)) {
            value = nearest(scaled);
        }
        if (metric.channel) setup_.reducer.add(*target->series, *metric.channel, *time_ms, value, target->claim);
        if (is_memory && !target->series->total_bytes) find_total(*target->series, metric, *time_ms, value);
        return true;
    }

    // dcgm-exporter's default metrics have no total.
    void find_total(Reducer::Series& series, const Metric& metric, std::int64_t time_ms, Maybe bytes) {
        MemoryPair& pair = memory_pairs_[&series];
        if (pair.time_ms != time_ms) pair = {time_ms, {}, {}};
        (metric.channel ? pair.used : pair.free) = bytes;
        if (pair.used && pair.free) series.total_bytes = *pair.used + *pair.free;
    }

    ReaderSetup setup_;
    TimeReader times_;
    absl::flat_hash_map<std::string, Target> targets_;
    absl::flat_hash_map<const Reducer::Series*, MemoryPair> memory_pairs_;
};

}  // namespace

bool is_exporter_text(std::string_view head) {
    while (!head.empty()) {
        const std::string_view line = trim(take_line(head));
        if (line.starts_with("# HELP ") || line.starts_with("# TYPE ")) return true;
        if (contains(line, "=\"") && has_sample_form(line)) return true;
    }
    return false;
}

std::unique_ptr<LogReader> exporter_text_reader(const ReaderSetup& setup) {
    return std::make_unique<ExporterTextReader>(setup);
}

}  // namespace sluice
