#include "store/inventory_file.hpp"

#include <iterator>

#include "base/error.hpp"
#include "store/manifest.hpp"

namespace sluice {
namespace {

constexpr std::string_view inventory_mark = "sluice-inventory";
constexpr std::int64_t inventory_version = 1;

std::string cell_of(Maybe number) {
    return number ? fmt::to_string(*number) : "";
}

void append_node(std::string& text, std::string_view name, const NodeEra& era) {
    const NodeShape& shape = era.shape;
    std::vector<std::string> gpus;
    gpus.reserve(shape.gpus.size());
    for (const auto& [model, count] : shape.gpus) gpus.push_back(fmt::format("{}:{}", model, count));
    fmt::format_to(std::back_inserter(text), "node\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\n", name, era.span.start,
                   era.span.end, shape.cpus, cell_of(shape.sockets), cell_of(shape.cores_per_socket),
                   cell_of(shape.threads_per_core), cell_of(shape.memory_mib), join(gpus, ","),
                   join(shape.partitions, ","));
}

// The cells of one line, in turn.
class InventoryLine {
public:
    explicit InventoryLine(std::string_view line) : rest_{line} {}

    std::string text() { return std::string{take_until(rest_, '\t')}; }
    Maybe maybe() { return parse_digits(take_until(rest_, '\t')); }
    std::int64_t number() { return maybe().value_or(0); }
    Window span() { return {number(), number()}; }

    NodeShape shape() {
        NodeShape shape{number(), maybe(), maybe(), maybe(), maybe()};
        for (const std::string& entry : comma_list(text())) {
            std::string_view count = entry;
            const std::string model{take_until(count, ':')};
            shape.gpus[model] = parse_digits(count).value_or(0);
        }
        for (const std::string& partition : comma_list(text())) shape.partitions.insert(partition);
        return shape;
    }

private:
    std::string_view rest_;
};

void add_line(const std::string& kind, InventoryLine line, ClusterInventory& cluster) {
    if (kind == "known") return cluster.events_known.push_back(line.span());
    if (kind == "size") {
        const std::int64_t start = line.number();
        cluster.sizes[start] = {line.maybe(), line.text()};
        return;
    }
    const std::string node = line.text();
    if (kind == "down") cluster.add_down(node, line.span());
    if (kind == "node") cluster.nodes[node].push_back({line.span(), line.shape()});
}

}  // namespace

std::string format_inventory(const Inventory& inventory) {
    std::string text = fmt::format("{}\t{}\n", inventory_mark, inventory_version);
    const auto out = std::back_inserter(text);
    for (const auto& [name, cluster] : inventory) {
        fmt::format_to(out, "cluster\t{}\t{}\t{}\n", name, cluster.first_seen, cluster.last_seen);
        for (const auto& [node, eras] : cluster.nodes) {
            for (const NodeEra& era : eras) append_node(text, node, era);
        }
        for (const auto& [node, events] : cluster.down) {
            for (const auto& [start, end] : events) fmt::format_to(out, "down\t{}\t{}\t{}\n", node, start, end);
        }
        for (const auto& [start, size] : cluster.sizes)
            fmt::format_to(out, "size\t{}\t{}\t{}\n", start, cell_of(size.cpus), size.node_list);
        for (const Window span : cluster.events_known) fmt::format_to(out, "known\t{}\t{}\n", span.start, span.end);
    }
    return text + fmt::format("checksum\t{}\n", checksum_of(text));
}

Inventory parse_inventory(std::string_view text, const std::string& name) {
    std::string_view body = text.substr(0, text.rfind("checksum\t"));
    const bool is_whole = text.substr(body.size()) == fmt::format("checksum\t{}\n", checksum_of(body));
    InventoryLine head{take_line(body)};
    const bool is_marked = head.text() == inventory_mark;
    if (is_marked && head.number() > inventory_version) fail("{} was written by a newer sluice; use that one", name);
    if (!is_marked || !is_whole)
        fail("{} is damaged; restore it from a backup, or delete it and the next ingest asks Slurm again", name);
    Inventory inventory;
    for (ClusterInventory* cluster = nullptr; !body.empty();) {
        InventoryLine line{take_line(body)};
        const std::string kind = line.text();
        if (kind == "cluster") {
            cluster = &inventory[line.text()];
            cluster->first_seen = line.number();
            cluster->last_seen = line.number();
        } else if (cluster) {
            add_line(kind, line, *cluster);
        }
    }
    return inventory;
}

}  // namespace sluice
