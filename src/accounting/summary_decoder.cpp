#include "accounting/summary_decoder.hpp"

#include <libdeflate.h>
#include <simdjson.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "accounting/base64.hpp"
#include "accounting/small_inflate.hpp"
#include "model/job.hpp"

namespace sluice {
namespace {

namespace dom = simdjson::dom;

constexpr std::size_t gzip_header_bytes = 10;
constexpr std::size_t gzip_trailer_bytes = 8;

std::uint32_t word_at(const std::uint8_t* bytes) {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes, 4);
    return word;
}

// Unknown for what is not a number, is negative, or is beyond any real figure.
Maybe scaled(dom::element element, std::int64_t unit, double most = 1e18) {
    double value = 0;
    if (element.get(value) != simdjson::SUCCESS) return std::nullopt;
    value *= static_cast<double>(unit);
    // Doubling and halving rounds to the nearest without a call to the C library.
    return value >= 0 && value <= most ? Maybe{(static_cast<std::int64_t>(2 * value) + 1) / 2} : std::nullopt;
}

template <class Buffer>
void grow(Buffer& buffer, std::size_t size) {
    if (buffer.size() < size) buffer.resize(size);
}

}  // namespace

struct SummaryDecoder::Workspace {
    std::string_view inflate(std::size_t member_bytes);
    bool read_json();
    bool read_node(std::string_view name, dom::element element);
    bool read_gpus(dom::element element, Maybe GpuReading::*figure, std::int64_t unit, double most);

    std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater{
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
    dom::parser parser;
    std::vector<std::uint8_t> member;
    std::vector<char> json;
    std::size_t json_bytes = 0;
    std::vector<std::string_view> gpu_ids;  // of the node being read, whose GPUs are the summary's last
    Summary summary;
};

// Gives the problem, if there is one.
std::string_view SummaryDecoder::Workspace::inflate(std::size_t member_bytes) {
    constexpr std::string_view damaged = "its gzip data is damaged or cut short";
    if (member_bytes < gzip_header_bytes + gzip_trailer_bytes) return damaged;
    const std::uint8_t* trailer = member.data() + member_bytes - gzip_trailer_bytes;
    json_bytes = word_at(trailer + 4);
    // DEFLATE cannot shrink anything more than 1032 times.
    if (json_bytes > member_bytes * 1032) return damaged;
    if (json_bytes > max_summary_bytes) return "it would inflate to more than 16 MiB";
    grow(json, json_bytes + std::max(inflate_slack_bytes, simdjson::SIMDJSON_PADDING));

    const bool has_plain_header = word_at(member.data()) == 0x00088B1F;
    if (has_plain_header && small_inflate({member.data() + gzip_header_bytes, trailer}, {json.data(), json_bytes})) {
        return libdeflate_crc32(0, json.data(), json_bytes) == word_at(trailer) ? "" : damaged;
    }
    const auto status =
        libdeflate_gzip_decompress(inflater.get(), member.data(), member_bytes, json.data(), json_bytes, nullptr);
    return status == LIBDEFLATE_SUCCESS ? "" : damaged;
}

bool SummaryDecoder::Workspace::read_gpus(dom::element element, Maybe GpuReading::*figure, std::int64_t unit,
                                          double most) {
    constexpr std::size_t most_gpus_per_node = 256;
    dom::object map;
    if (element.get(map) != simdjson::SUCCESS || map.size() > most_gpus_per_node) return false;
    const std::size_t first = summary.gpus.size() - gpu_ids.size();
    for (const auto [id, value] : map) {
        const auto index = static_cast<std::size_t>(std::find(gpu_ids.begin(), gpu_ids.end(), id) - gpu_ids.begin());
        if (index == gpu_ids.size()) {
            if (index == most_gpus_per_node) return false;
            gpu_ids.push_back(id);
            summary.gpus.emplace_back();
        }
        summary.gpus[first + index].*figure = scaled(value, unit, most);
    }
    return true;
}

bool SummaryDecoder::Workspace::read_node(std::string_view name, dom::element element) {
    dom::object object;
    if (element.get(object) != simdjson::SUCCESS) return false;
    SummaryNode& node = summary.nodes.emplace_back();
    node.name = name;
    gpu_ids.clear();
    bool has_used = false;
    bool has_total = false;
    for (const auto [key, value] : object) {
        if (key == "cpus") {
            node.cores = scaled(value, 1);
        } else if (key == "total_time") {
            node.cpu_ms = scaled(value, 1000);
        } else if (key == "used_memory") {
            node.used_bytes = scaled(value, 1);
        } else if (key == "total_memory") {
            node.total_bytes = scaled(value, 1);
        } else if (key == "gpu_utilization") {
            node.has_gpu_utilization = read_gpus(value, &GpuReading::utilization_ppm, percent_ppm, 1e12);
        } else if (key == "gpu_used_memory") {
            has_used = read_gpus(value, &GpuReading::used_bytes, 1, 1e18);
        } else if (key == "gpu_total_memory") {
            has_total = read_gpus(value, &GpuReading::total_bytes, 1, 1e18);
        }
    }
    node.has_gpu_memory = has_used && has_total;
    return true;
}

bool SummaryDecoder::Workspace::read_json() {
    summary.nodes.clear();
    summary.gpus.clear();
    dom::object nodes;
    if (parser.parse(json.data(), json_bytes, false)["nodes"].get(nodes) != simdjson::SUCCESS) return false;
    for (const auto [name, node] : nodes) {
        if (!read_node(name, node)) return false;
    }
    return true;
}

SummaryDecoder::SummaryDecoder() : workspace_{std::make_unique<Workspace>()} {}

SummaryDecoder::~SummaryDecoder() = default;

SummaryDecoder::Result SummaryDecoder::decode(std::string_view admin_comment) {
    if (admin_comment.starts_with("js1:h4si"))
        return {nullptr, "it was put in lower case, as Slurm 22.05's sacctmgr does"};
    if (!is_summary_text(admin_comment)) return {};
    admin_comment.remove_prefix(4);
    grow(workspace_->member, admin_comment.size() + inflate_slack_bytes);
    const auto member_bytes = decode_base64(admin_comment, workspace_->member.data());
    if (!member_bytes) return {nullptr, "it is not base64, or is cut short"};
    if (const std::string_view problem = workspace_->inflate(*member_bytes); !problem.empty())
        return {nullptr, problem};
    if (!workspace_->read_json()) return {nullptr, "it is not JSON with an object for each node"};
    return {workspace_->summary.nodes.empty() ? nullptr : &workspace_->summary};
}

}  // namespace sluice
