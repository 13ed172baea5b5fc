#include "telemetry/exporter/exposition.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/text.hpp"
#include "model/host_list.hpp"

namespace sluice {
namespace {

// Letter case varies between exporters and their versions, and does not count.
constexpr auto spellings = std::to_array<std::pair<std::string_view, std::string_view Labels::*>>({
    {"gpu", &Labels::index},
    {"ordinal", &Labels::index},
    {"gpu_id", &Labels::index},
    {"minor_number", &Labels::minor_number},
    {"device", &Labels::device},
    {"gpu_i_id", &Labels::instance},
    {"gpu_instance_id", &Labels::instance},
    {"gpu_partition_id", &Labels::partition},
    {"gpu_compute_partition_type", &Labels::partition_type},
    {"uuid", &Labels::uuid},
    {"gpu_uuid", &Labels::uuid},
    {"hostname", &Labels::host},
    {"instance", &Labels::target},
    {"hpc_job", &Labels::job},
    {"jobid", &Labels::job},
    {"job_id", &Labels::job},
    {"step", &Labels::step},
    {"task", &Labels::task},
    {"cgroup", &Labels::cgroup},
    {"pod", &Labels::pod},
    {"pod_name", &Labels::pod},
    {"namespace", &Labels::pod_namespace},
    {"pod_namespace", &Labels::pod_namespace},
    {"exported_pod", &Labels::exported_pod},
    {"exported_namespace", &Labels::exported_namespace},
    {"card", &Labels::card},
    {"index", &Labels::card},
    {"pci_bdf", &Labels::bus_id},
    {"serial_number", &Labels::serial},
    {"gpuuuid", &Labels::joined_uuid},
    {"gpuiid", &Labels::joined_instance},
    {"manager", &Labels::manager},
    {"sub_dev", &Labels::tile},
    {"com_intel_subdevice_id", &Labels::tile},
    {"hw_gpu_task", &Labels::engines},
    {"hw_memory_location", &Labels::location},
    {"hw_sensor_location", &Labels::location},
    {"node", &Labels::kubernetes_node},
});

constexpr bool in_name(char c) {
    return is_letter(c) || is_digit(c) || c == '_' || c == ':';
}

std::string_view take_name(std::string_view& text) {
    std::size_t length = 0;
    while (length < text.size() && in_name(text[length])) ++length;
    const std::string_view name = text.substr(0, length);
    text.remove_prefix(length);
    return name;
}

// Removes a number that a blank or the end follows.
std::optional<double> take_number(std::string_view& text) {
    if (text.starts_with('+')) text.remove_prefix(1);
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    if (error != std::errc{} || (!text.empty() && !is_blank(text[0]))) return std::nullopt;
    text = trim(text);
    return value;
}

// Labels are sorted bytewise, so the name need not come first.
std::string_view name_among(std::string_view labels) {
    constexpr std::string_view key = "__name__=\"";
    const std::size_t at = labels.find(key);
    if (at == std::string_view::npos) return {};
    labels.remove_prefix(at + key.size());
    return take_until(labels, '"');
}

// Under Kubernetes or Docker, an exporter's host name is that of its pod or container.
bool is_pod_name(std::string_view host) {
    return contains(host, "dcgm-exporter") || contains(host, "metrics-exporter");
}

bool is_container_id(std::string_view host) {
    return host.size() == 12 && host.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

// As in s8FXKTA79XAR00.
bool is_sluid(std::string_view text) {
    return text.size() == 14 && text[0] == 's' &&
           std::all_of(text.begin() + 1, text.end(), [](char c) { return is_digit(c) || (c >= 'A' && c <= 'Z'); });
}

// CEEMS has sites rename the labels of their GPU exporters to its own, for its joins.
void take_ceems_labels(Labels& labels, bool is_ceems_metric) {
    if (is_ceems_metric) {
        labels.job = std::exchange(labels.uuid, {});
        labels.is_foreign = !labels.manager.empty() && labels.manager != "slurm";
    }
    if (labels.joined_uuid.starts_with("GPU-")) {
        if (labels.uuid.empty()) labels.uuid = labels.joined_uuid;
        if (labels.instance.empty()) labels.instance = labels.joined_instance;
    } else {
        if (labels.serial.empty()) labels.serial = labels.joined_uuid;
        if (labels.partition.empty()) labels.partition = labels.joined_instance;
    }
}

// Intel's exporters also speak of whole boards and of the host's memory, and OpenTelemetry's names of any hardware.
void take_intel_labels(Labels& labels) {
    const bool is_on_card = labels.location.empty() || labels.location == "device" || labels.location == "card";
    labels.is_foreign = (labels.bus_id.empty() && labels.uuid.empty()) || !is_on_card;
    if (labels.host.empty()) labels.host = labels.kubernetes_node;
}

std::string_view part_of_card(const Labels& labels) {
    if (parse_digits(labels.instance)) return labels.instance;
    // An AMD GPU that is not partitioned calls itself partition 0, or NA.
    return parse_digits(labels.partition) > 0 ? labels.partition : "";
}

}  // namespace

std::optional<Exposed> parse_sample(std::string_view line) {
    Exposed sample;
    sample.name = take_name(line);
    const bool has_labels = trim(line).starts_with('{');
    if (has_labels) {
        line = trim(line);
        const std::size_t close = line.rfind('}');
        if (close == std::string_view::npos) return std::nullopt;
        sample.labels = line.substr(1, close - 1);
        line.remove_prefix(close + 1);
        if (sample.name.empty()) sample.name = name_among(sample.labels);
    } else if (line.empty() || !is_blank(line[0])) {
        return std::nullopt;
    }
    line = trim(line);
    const auto number = take_number(line);
    if (!number || sample.name.empty() || is_digit(sample.name[0])) return std::nullopt;
    sample.number = *number;
    sample.time = line;
    // Without labels, only a strict form tells a sample from a line of prose.
    if (!has_labels && !line.empty() && !(take_number(line) && line.empty())) return std::nullopt;
    return sample;
}

std::string_view metric_name_in(std::string_view line) {
    const std::string_view name = take_name(line);
    return !line.empty() && (line[0] == '{' || is_blank(line[0])) ? name : "";
}

std::optional<Labels> parse_labels(std::string_view text, std::string_view metric) {
    Labels labels;
    while (!(text = trim(text)).empty()) {
        const std::string_view key = trim(take_until(text, '='));
        text = trim(text);
        if (!text.starts_with('"')) return std::nullopt;
        std::size_t close = 1;
        while (close < text.size() && text[close] != '"') close += text[close] == '\\' ? 2U : 1U;
        if (close >= text.size()) return std::nullopt;
        for (const auto& [spelling, member] : spellings) {
            if (close > 1 && equal_ignoring_case(key, spelling)) labels.*member = text.substr(1, close - 1);
        }
        text = trim(text.substr(close + 1));
        if (!text.empty() && !take_until(text, ',').empty()) return std::nullopt;
    }
    take_ceems_labels(labels, metric.starts_with("ceems_"));
    if (metric.starts_with("xpum_") || metric.starts_with("hw_")) take_intel_labels(labels);
    if (labels.job == "0") labels.job = {};
    if (!labels.exported_pod.empty()) labels.pod = labels.exported_pod;
    if (!labels.exported_namespace.empty()) labels.pod_namespace = labels.exported_namespace;
    return labels;
}

std::string Labels::node() const {
    // A scrape from the node itself says localhost.
    const auto is_name = [](const std::string& node) {
        return !node.empty() && node != "localhost" && node != "127.0.0.1" && !is_pod_name(node);
    };
    std::string host_key = node_key(host);
    std::string target_key = node_key(target);
    // A pod's address names no node either.
    const bool is_address = target_key.find_first_not_of("0123456789.") == std::string::npos;
    if (is_name(target_key) && !is_address && (is_pod_name(host_key) || is_container_id(host_key))) return target_key;
    if (is_name(host_key)) return host_key;
    return is_name(target_key) && !is_pod_name(host_key) ? target_key : "";
}

std::string Labels::gpu_key() const {
    const std::string_view part = part_of_card(*this);
    // Jobstats' older exporter tells a card's instances apart only by their UUIDs.
    if (part.empty() && uuid.starts_with("MIG-")) return std::string{uuid};
    for (const std::string_view name : {index, minor_number, uuid, card, bus_id}) {
        if (!name.empty()) return std::string{name}.append(part.empty() ? "" : ".").append(part);
    }
    return "";
}

std::string Labels::shared_name() const {
    const std::string_view name =
        serial.empty() || uuid.starts_with("GPU-") ? uuid.substr(uuid.starts_with("GPU-") ? 4 : 0) : serial;
    return name.empty() ? "" : lower(name).append(".").append(part_of_card(*this));
}

Maybe Labels::gpu_minor() const {
    return parse_digits(minor_number.empty() && device.starts_with("nvidia") ? device.substr(6) : minor_number);
}

bool Labels::is_of_all_cgroups() const {
    return job.empty() && (cgroup.size() <= 1 || cgroup.ends_with("slurm") || cgroup.ends_with("slurmstepd.scope"));
}

bool Labels::has_cache_in_rss() const {
    return job.empty() && contains(cgroup, ".scope/");
}

bool Labels::is_amd_partition() const {
    return partition_type.size() == 3 && equal_ignoring_case(partition_type.substr(1), "px") &&
           !equal_ignoring_case(partition_type, "spx");
}

std::string_view Labels::cgroup_job() const {
    if (!step.empty() || !task.empty()) return {};
    if (!job.empty()) return job;
    // treydock's exporter gives only the path, which Slurm ends with the job.
    const std::string_view last = cgroup.substr(cgroup.rfind('/') + 1);
    if (last.starts_with("job_")) return last.substr(4);
    return is_sluid(last) ? last : "";
}

}  // namespace sluice
