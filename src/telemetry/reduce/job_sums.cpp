#include "telemetry/reduce/job_sums.hpp"

#include <algorithm>
#include <iterator>
#include <span>
#include <tuple>
#include <utility>
#include "telemetry/reduce/alike.hpp"

namespace sluice {
namespace {

void compact_gpus(std::vector<GpuSums>& gpus, const BinGrid& grid, std::int64_t max_gap_ms) {
    std::vector<const GpuSums*> in_order;
    in_order.reserve(gpus.size());
    for (const GpuSums& gpu : gpus) in_order.push_back(&gpu);
    std::ranges::sort(in_order, [](const GpuSums* a, const GpuSums* b) { return a->key < b->key; });
    std::vector<GpuSums> joined;
    for (const GpuSums* gpu : in_order) {
        if (joined.empty() || !joined.back().is_of(gpu->key)) joined.emplace_back();
        GpuSums& into = joined.back();
        into.key = gpu->key;
        keep_max(into.total_bytes, gpu->total_bytes);
        into.node_gpus = std::max(into.node_gpus, gpu->node_gpus);
        into.shows_utilization |= gpu->shows_utilization;
        into.by_label.add(gpu->by_label, grid);
        into.by_node.add(gpu->by_node, grid);
    }
    for (GpuSums& gpu : joined) {
        gpu.by_label.compact(max_gap_ms);
        gpu.by_node.compact(max_gap_ms);
    }
    gpus = std::move(joined);
}

auto place_of(const NodeSums& sums) {
    return std::tie(sums.kind, sums.node, sums.part);
}

auto order_of(const NodeSums& sums) {
    return std::tie(sums.kind, sums.node, sums.part, sums.first_ms, sums.last_ms, sums.covered_ms, sums.cpu_ms,
                    sums.peak_bytes, sums.sent_bytes, sums.received_bytes, sums.cpu_from_ms, sums.cpu_until_ms,
                    sums.gpu_busy_ms, sums.gpu_peak_bytes);
}

// A cgroup's counter may also have started again between two files.
bool has_restarted(std::span<const NodeSums> files) {
    return std::ranges::any_of(files, [&](const NodeSums& file) {
        const auto read_more_before = [&](const NodeSums& other) {
            return other.cpu_until_ms < file.cpu_from_ms && other.cpu_ms > file.first_cpu_ms + counter_jitter_ms;
        };
        return file.has_restarted || std::ranges::any_of(files, read_more_before);
    });
}

// All of it is a peak or the last of a counter, so a sample that comes twice does no harm.
void join_cgroup(NodeSums& into, const NodeSums& later) {
    if (into.first_ms == no_time) {
        into.first_ms = later.first_ms;
        into.covered_ms = later.covered_ms;
    } else {
        const std::int64_t gap_ms = std::max<std::int64_t>(0, later.first_ms - into.last_ms);
        const std::int64_t new_ms = std::clamp<std::int64_t>(later.last_ms - into.last_ms, 0, later.covered_ms);
        into.covered_ms = std::max(into.covered_ms + gap_ms + new_ms, later.covered_ms);
    }
    into.last_ms = std::max(into.last_ms, later.last_ms);
    if (later.cpu_ms && (!into.cpu_ms || later.cpu_from_ms < into.cpu_from_ms)) {
        into.cpu_from_ms = later.cpu_from_ms;
        into.first_cpu_ms = later.first_cpu_ms;
    }
    keep_max(into.cpu_ms, later.cpu_ms);
    keep_max(into.peak_bytes, later.peak_bytes);
    into.cpu_until_ms = std::max(into.cpu_until_ms, later.cpu_until_ms);
    into.has_errors |= later.has_errors;
    into.includes_cache |= later.includes_cache;
}

// False if `later` must stay apart from `into`, which is of the same place.
bool absorb(NodeSums& into, const NodeSums& later, const BinGrid& grid, std::int64_t max_gap_ms) {
    switch (into.kind) {
        case NodeSums::Kind::cgroup:
            if (into.first_ms != no_time && later.first_ms - into.last_ms > max_gap_ms) return false;
            join_cgroup(into, later);
            break;
        case NodeSums::Kind::profile:
            // A step's file and sh5util's merged one hold the same samples.
            if (later.last_ms > into.last_ms) into = later;
            return true;
        case NodeSums::Kind::port:
            if (later.last_ms <= into.last_ms && later.covered_ms <= into.covered_ms &&
                into.covered_ms == into.last_ms - into.first_ms)
                return true;
            if (later.first_ms != into.last_ms) return false;
            into.last_ms = later.last_ms;
            into.covered_ms += later.covered_ms;
            into.is_by_card |= later.is_by_card;
            into.sent_bytes = saturated(Wide{into.sent_bytes} + later.sent_bytes);
            into.received_bytes = saturated(Wide{into.received_bytes} + later.received_bytes);
    }
    grid.add(into.bins, later.bins, into.bin_rule());
    return true;
}

void compact_nodes(std::vector<NodeSums>& nodes, const BinGrid& grid, std::int64_t max_gap_ms) {
    std::ranges::sort(nodes, {}, order_of);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    std::vector<NodeSums> joined;
    for_each_alike(std::span{nodes}, place_of, [&](std::span<NodeSums> files) {
        const bool is_restarted = has_restarted(files);
        for (NodeSums& file : files) {
            if (&file != files.data() && absorb(joined.back(), file, grid, max_gap_ms)) continue;
            const BinnedSums bins = std::exchange(file.bins, {});
            NodeSums& sums = joined.emplace_back(std::move(file));
            sums.has_restarted = is_restarted;
            grid.add(sums.bins, bins, sums.bin_rule());
        }
    });
    nodes = std::move(joined);
}

}  // namespace

bool GpuSums::is_of(const SeriesKey& other) const {
    return std::tie(key.gpu, key.node, key.format) == std::tie(other.gpu, other.node, other.format) &&
           (key.uuid == other.uuid || key.uuid.empty() || other.uuid.empty() || key.is_part_of_card());
}

void JobSums::append(JobSums&& other) {
    std::ranges::move(other.gpus, std::back_inserter(gpus));
    std::ranges::move(other.nodes, std::back_inserter(nodes));
    has_older_figures |= other.has_older_figures;
}

void JobSums::unite(JobSums&& other) {
    for (GpuSums& own : gpus) {
        for (GpuSums& offered : other.gpus) {
            if (!own.is_of(offered.key)) continue;
            for (const auto kind : {&GpuSums::by_label, &GpuSums::by_node}) {
                if (!(own.*kind).overlaps(offered.*kind)) continue;
                ((offered.*kind).samples() > (own.*kind).samples() ? own : offered).*kind = {};
            }
        }
    }
    append(std::move(other));
}

void JobSums::compact(const BinGrid& grid, std::int64_t max_gap_ms) {
    compact_gpus(gpus, grid, max_gap_ms);
    compact_nodes(nodes, grid, max_gap_ms);
}

}  // namespace sluice
