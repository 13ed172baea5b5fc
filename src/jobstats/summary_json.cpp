#include "jobstats/summary_json.hpp"

#include <simdjson.h>

#include <array>
#include <cstring>
#include <vector>

#include "model/job.hpp"

namespace sluice {
namespace {

namespace dom = simdjson::dom;

static_assert(json_padding_bytes >= simdjson::SIMDJSON_PADDING);

constexpr std::size_t most_gpus_per_node = 256;

struct NodeKey {
    std::string_view name;
    Maybe SummaryNode::*figure;
    std::int64_t unit;
};

constexpr std::array<NodeKey, 4> node_keys{{{"total_memory", &SummaryNode::total_bytes, 1},
                                            {"used_memory", &SummaryNode::used_bytes, 1},
                                            {"total_time", &SummaryNode::cpu_ms, 1000},
                                            {"cpus", &SummaryNode::cores, 1}}};

struct GpuKey {
    std::string_view name;
    Maybe GpuReading::*figure;
    bool SummaryNode::*is_present;
    std::int64_t unit;
    double most;  // beyond any real figure, and small enough to add up
};

constexpr std::array<GpuKey, 3> gpu_keys{
    {{"gpu_total_memory", &GpuReading::total_bytes, &SummaryNode::has_gpu_total_memory, 1, 1e18},
     {"gpu_used_memory", &GpuReading::used_bytes, &SummaryNode::has_gpu_used_memory, 1, 1e18},
     {"gpu_utilization", &GpuReading::utilization_ppm, &SummaryNode::has_gpu_utilization, percent_ppm, 1e12}}};

class Builder {
public:
    void clear() {
        summary.nodes.clear();
        summary.gpus.clear();
        summary.span_s.reset();
    }

    SummaryNode& add_node(std::string_view name) {
        gpu_ids_.clear();
        summary.nodes.emplace_back().name = name;
        return summary.nodes.back();
    }

    // Of the last node. Null if it has too many.
    [[gnu::always_inline]] GpuReading* gpu(std::string_view id) {
        // Ids are one digit as a rule, which is not worth a call to memcmp.
        const auto is_it = [&](std::string_view known) {
            return known.size() == id.size() && (id.size() == 1 ? known[0] == id[0] : known == id);
        };
        for (std::size_t i = 0; i < gpu_ids_.size(); ++i) {
            if (is_it(gpu_ids_[i])) return &summary.gpus[summary.gpus.size() - gpu_ids_.size() + i];
        }
        if (gpu_ids_.size() == most_gpus_per_node) return nullptr;
        gpu_ids_.push_back(id);
        return &summary.gpus.emplace_back(GpuReading{{}, {}, {}, summary.nodes.back().name, id});
    }

    Summary summary;

private:
    std::vector<std::string_view> gpu_ids_;
};

// No blanks, escapes, signs or exponents, and no key that Jobstats does not write.
class UsualReader {
public:
    UsualReader(std::string_view json, Builder& builder)
        : at_{json.data()}, end_{at_ + json.size()}, builder_{builder} {}

    bool read() {
        bool has_nodes = false;
        bool has_span = false;
        Maybe span_ms, unused;
        const bool is_whole = object([&] {
            if (key("nodes")) return !std::exchange(has_nodes, true) && object([&] { return node(); });
            if (key("total_time")) return !std::exchange(has_span, true) && number(1000, span_ms);
            return key("gpus") && (number(1, unused) || take("true") || take("false"));
        });
        if (span_ms) builder_.summary.span_s = *span_ms / 1000;
        return is_whole && has_nodes && at_ == end_;
    }

private:
    // The NUL after the text matches nothing, so none of these passes the end.
    bool take(char wanted) { return *at_ == wanted && ++at_; }

    bool take(std::string_view wanted) {
        return std::memcmp(at_, wanted.data(), wanted.size()) == 0 && (at_ += wanted.size());
    }

    [[gnu::always_inline]] bool key(std::string_view name) {
        const bool matches = at_[0] == '"' && std::memcmp(at_ + 1, name.data(), name.size()) == 0 &&
                             std::memcmp(at_ + 1 + name.size(), "\":", 2) == 0;
        return matches && (at_ += name.size() + 3);
    }

    bool any_key(std::string_view& name) {
        if (!take('"')) return false;
        const char* const begin = at_;
        while (*at_ >= '#' && *at_ <= '~' && *at_ != '\\') ++at_;
        name = {begin, at_};
        return take('"') && take(':');
    }

    // Only what a double holds exactly enough for both readers to agree.
    bool number(std::int64_t unit, Maybe& value) {
        const char* const begin = at_;
        std::uint64_t whole = 0;
        for (; is_digit(*at_); ++at_) whole = whole * 10 + static_cast<std::uint64_t>(*at_ - '0');
        const std::ptrdiff_t digits = at_ - begin;
        if (digits == 0 || digits > (unit == 1 ? 15 : unit == 1000 ? 12 : 7) || (digits > 1 && *begin == '0'))
            return false;
        std::int64_t tenths = 0;
        if (take('.')) {
            if (!is_digit(*at_) || (unit == 1 && *at_ != '0')) return false;
            tenths = *at_++ - '0';
        }
        value = static_cast<std::int64_t>(whole) * unit + tenths * (unit / 10);
        return true;
    }

    template <class Member>
    bool object(Member member) {
        if (!take('{')) return false;
        do {
            if (!member()) return false;
        } while (take(','));
        return take('}');
    }

    bool gpu_map(const GpuKey& map) {
        return object([&] {
            std::string_view id;
            GpuReading* gpu = any_key(id) ? builder_.gpu(id) : nullptr;
            return gpu && number(map.unit, gpu->*map.figure);
        });
    }

    bool node() {
        std::string_view name;
        if (!any_key(name)) return false;
        SummaryNode& node = builder_.add_node(name);
        return object([&] {
#pragma GCC unroll 4
            for (const NodeKey& each : node_keys) {
                if (key(each.name)) return number(each.unit, node.*each.figure);
            }
#pragma GCC unroll 3
            for (const GpuKey& each : gpu_keys) {
                if (key(each.name)) return node.*each.is_present = gpu_map(each);
            }
            return false;
        });
    }

    const char* at_;
    const char* end_;
    Builder& builder_;
};

// Unknown for what is not a number, is negative, or is beyond `most`.
Maybe scaled(dom::element element, std::int64_t unit, double most) {
    double value = 0;
    if (element.get(value) != simdjson::SUCCESS) return std::nullopt;
    value *= static_cast<double>(unit);
    return value >= 0 && value <= most ? Maybe{nearest(value)} : std::nullopt;
}

bool read_gpu_map(dom::element element, const GpuKey& key, Builder& builder) {
    dom::object map;
    if (element.get(map) != simdjson::SUCCESS) return false;
    for (const auto [id, value] : map) {
        GpuReading* gpu = builder.gpu(id);
        if (!gpu) return false;
        gpu->*key.figure = scaled(value, key.unit, key.most);
    }
    return true;
}

bool read_node(std::string_view name, dom::element element, Builder& builder) {
    dom::object object;
    if (element.get(object) != simdjson::SUCCESS) return false;
    SummaryNode& node = builder.add_node(name);
    for (const auto [key, value] : object) {
        for (const NodeKey& each : node_keys) {
            if (key == each.name) node.*each.figure = scaled(value, each.unit, 1e18);
        }
        for (const GpuKey& each : gpu_keys) {
            if (key == each.name) node.*each.is_present = read_gpu_map(value, each, builder);
        }
    }
    return true;
}

}  // namespace

struct SummaryJson::State {
    dom::parser parser;
    Builder builder;
};

SummaryJson::SummaryJson() : state_{std::make_unique<State>()} {}

SummaryJson::~SummaryJson() = default;

const Summary* SummaryJson::read_usual(std::string_view json) {
    state_->builder.clear();
    return UsualReader{json, state_->builder}.read() ? &state_->builder.summary : nullptr;
}

const Summary* SummaryJson::read_any(std::string_view json) {
    state_->builder.clear();
    dom::object nodes;
    const auto document = state_->parser.parse(json.data(), json.size(), false);
    if (document["nodes"].get(nodes) != simdjson::SUCCESS) return nullptr;
    if (dom::element span; document["total_time"].get(span) == simdjson::SUCCESS) {
        if (const Maybe span_ms = scaled(span, 1000, 1e18)) state_->builder.summary.span_s = *span_ms / 1000;
    }
    for (const auto [name, node] : nodes) {
        if (!read_node(name, node, state_->builder)) return nullptr;
    }
    return &state_->builder.summary;
}

}  // namespace sluice
