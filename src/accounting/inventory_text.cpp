#include "accounting/inventory_text.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "accounting/saved_count.hpp"
#include "base/byte_stream.hpp"
#include "base/csv.hpp"
#include "base/error.hpp"
#include "base/time_reader.hpp"
#include "model/host_list.hpp"
#include "model/tres.hpp"

namespace sluice {
namespace {

constexpr std::size_t max_inventory_bytes = std::size_t{1} << 30;
constexpr std::size_t max_lines_above_header = 20;

std::vector<std::string> words_of(std::string_view line) {
    std::vector<std::string> words;
    while (!(line = trim(line)).empty()) words.emplace_back(take_until(line, ' '));
    return words;
}

// Cuts lines as their header is cut, and finds their cells by the header's names.
class NamedCells {
public:
    explicit NamedCells(std::string_view header) {
        for (const std::string_view each : {"|", "\t", ";", ","}) {
            if (delimiter_.empty() && contains(header, each)) delimiter_ = each;
        }
        header_ = header;
        take_names();
    }

    InventoryText kind() const {
        if (has_any({"jobid", "jobidraw", "submit", "elapsed", "elapsedraw", "start"})) return InventoryText::none;
        if (has_any({"nodename"}) && has_any({"timestart"}) && has_any({"timeend"})) return InventoryText::events;
        const bool is_whole = has_any({"partition"}) && has_any({"cpus"}) && has_any({"gres"});
        if (!has_any({"nodelist", "hostnames"}))
            return is_whole && !has_any({"user", "state"}) ? InventoryText::too_few_columns : InventoryText::none;
        if (!has_any({"partition", "cpus", "gres"})) return InventoryText::none;
        return is_whole ? InventoryText::nodes : InventoryText::too_few_columns;
    }

    bool has_any(std::initializer_list<std::string_view> names) const {
        return std::any_of(names.begin(), names.end(), [&](std::string_view name) { return is_listed(names_, name); });
    }

    // sacctmgr's aligned output has empty cells, so the dashes under its header tell where the columns are.
    void take_ruler(std::string_view ruler) {
        if (!delimiter_.empty()) return;
        for (std::size_t at = 0; at < ruler.size(); ++at) {
            if (ruler[at] == '-' && (at == 0 || ruler[at - 1] != '-')) starts_.push_back(at);
        }
        take_names();
    }

    // False unless the line has a cell for each name. A reason may hold the separator.
    bool take_row(std::string_view line) {
        cut(line);
        const auto reason = std::find(names_.begin(), names_.end(), "reason") - names_.begin();
        if (reason < std::ssize(names_) && cells_.size() > names_.size()) {
            const auto next = cells_.begin() + reason + 1;
            cells_.erase(next, next + (std::ssize(cells_) - std::ssize(names_)));
        }
        return cells_.size() == names_.size();
    }

    Maybe count(std::string_view name) const { return parse_saved_count((*this)[name], delimiter_); }

    // Empty without that column.
    std::string_view operator[](std::string_view name) const {
        const auto place = static_cast<std::size_t>(std::find(names_.begin(), names_.end(), name) - names_.begin());
        return place < cells_.size() ? bare(cells_[place]) : std::string_view{};
    }

private:
    void take_names() {
        cut(header_);
        names_.clear();
        for (const std::string& cell : cells_) names_.push_back(folded(cell));
    }

    void cut(std::string_view line) {
        cells_.clear();
        for (std::size_t i = 0; i < starts_.size(); ++i) {
            const std::size_t width = i + 1 < starts_.size() ? starts_[i + 1] - starts_[i] : line.size();
            cells_.emplace_back(line.substr(std::min(line.size(), starts_[i]), width));
        }
        if (!starts_.empty()) return;
        if (delimiter_.empty()) {
            cells_ = words_of(line);
        } else if (split_quoted(line, delimiter_, cells_) != Quoting::closed) {
            std::vector<std::string_view> pieces;
            split(line, delimiter_, pieces);
            cells_.assign(pieces.begin(), pieces.end());
        }
    }

    std::string_view header_;
    std::string_view delimiter_;
    std::vector<std::size_t> starts_;
    std::vector<std::string> names_;
    std::vector<std::string> cells_;
};

// Such as "gpu:a100:4(S:0,1),shard:8", "gpu:2" or "(null)". Nothing if it was cut short.
std::optional<std::map<std::string, std::int64_t>> gpus_by_model(std::string_view gres) {
    std::string plain;
    for (std::string_view rest = gres; !rest.empty(); take_until(rest, ')')) plain += lower(take_until(rest, '('));
    std::map<std::string, std::int64_t> gpus;
    for (const std::string& entry : comma_list(plain)) {
        std::vector<std::string_view> words;
        split(entry, ":", words);
        if (words.size() == 1 && std::string_view{"gpu"}.starts_with(entry) && entry != "gpu") return std::nullopt;
        if (words.front() != "gpu") continue;
        std::erase(words, "no_consume");
        const Maybe count = words.size() == 1 ? Maybe{1} : parse_digits(words.back());
        if (!count || count > max_count) return std::nullopt;
        if (count > 0) gpus[std::string{words.size() > 2 ? words[1] : ""}] += *count;
    }
    return gpus;
}

class InventoryReader {
public:
    InventoryReader(const std::string& name, const Zone& zone, Inventory& into)
        : name_{name}, times_{zone}, into_{into} {}

    void read(std::string_view text) {
        for (text = without_bom(text); !text.empty();) {
            ++line_number_;
            take(take_line(text));
        }
    }

private:
    void take(std::string_view line) {
        constexpr std::string_view padding = " \t|;,\"";
        const std::size_t first = line.find_first_not_of(padding);
        if (first == std::string_view::npos || line[first] == '#') return;
        const std::string_view content = line.substr(first, line.find_last_not_of(padding) + 1 - first);
        if (equal_ignoring_case(content.substr(0, 8), "cluster:")) {
            cluster_ = trim(content.substr(8));
        } else if (content.find_first_not_of("- ") == std::string_view::npos) {
            if (cells_) cells_->take_ruler(line);
        } else if (const NamedCells header{line}; header.kind() != InventoryText::none) {
            cells_ = header;
            kind_ = header.kind();
        } else if (kind_ == InventoryText::nodes || kind_ == InventoryText::events) {
            if (!cells_.value().take_row(line)) refuse("its cells do not match the header");
            kind_ == InventoryText::nodes ? add_nodes(cells_.value()) : add_event(cells_.value());
        }
    }

    [[noreturn]] void refuse(std::string_view why) const {
        fail("{}, line {}: {}; save it again with: {}", name_, line_number_, why,
             kind_ == InventoryText::nodes ? command_to_save_nodes() : command_to_save_events());
    }

    // sacctmgr ends a cell that it has cut short with a plus.
    std::string checked_name(std::string_view text) const {
        if (printable(text) != text || text.ends_with('+')) refuse(excerpt(text) + " is not a whole name");
        return std::string{text};
    }

    ClusterInventory& cluster_of(const NamedCells& cells) {
        const std::string_view named = cells["cluster"];
        return into_[checked_name(named.empty() || equal_ignoring_case(named, "N/A") ? cluster_ : named)];
    }

    NodeShape shape_in(const NamedCells& cells) const {
        // Without --exact, sinfo gives unlike nodes one line, with such as "32+".
        const Maybe cpus = cells.count("cpus");
        if (!cpus || cpus > max_count) refuse(excerpt(cells["cpus"]) + " is not a number of CPUs");
        const auto gpus = gpus_by_model(checked_name(cells["gres"]));
        if (!gpus) refuse(excerpt(cells["gres"]) + " does not say how many GPUs there are");
        std::string_view triple = cells["sct"];
        const auto count = [&](std::string_view column) {
            return cells.has_any({"sct"}) ? parse_digits(take_until(triple, ':')) : cells.count(column);
        };
        return {*cpus, count("sockets"), count("cores"), count("threads"), cells.count("memory"), *gpus};
    }

    void add_nodes(const NamedCells& cells) {
        const std::string_view list = cells[cells.has_any({"nodelist"}) ? "nodelist" : "hostnames"];
        // A partition without nodes.
        if (list.empty() || equal_ignoring_case(list, "n/a") || list == "(null)") return;
        // A spreadsheet's row of totals.
        if (cells.has_any({"partition"}) && cells["partition"].empty() && lower(list).starts_with("total")) return;
        NodeShape shape = shape_in(cells);
        for (std::string name : comma_list(checked_name(cells["partition"]))) {
            if (name.ends_with('*')) name.pop_back();
            if (!trim(name).empty()) shape.partitions.emplace(trim(name));
        }
        ClusterInventory& cluster = cluster_of(cells);
        const bool is_list = for_each_host(checked_name(list), [&](std::string_view node) {
            std::vector<NodeEra>& eras = cluster.nodes[std::string{node}];
            if (eras.empty()) eras.push_back({.shape = shape});
            NodeShape& known = eras.front().shape;
            if (known.cpus != shape.cpus || known.gpus != shape.gpus)
                refuse(fmt::format("an earlier line or file gives node {} other CPUs or GPUs", node));
            known.partitions.insert(shape.partitions.begin(), shape.partitions.end());
        });
        if (!is_list) refuse(excerpt(list) + " is not a list of nodes");
        if (std::ssize(cluster.nodes) > max_hosts) refuse(fmt::format("it has over {} nodes", max_hosts));
    }

    std::int64_t time_in(std::string_view cell) {
        const Maybe time = times_.seconds(cell);
        if (!(time >= 0)) refuse(excerpt(cell) + " is not a time");
        return *time;
    }

    void add_event(const NamedCells& cells) {
        const std::string_view end = cells["timeend"];
        const bool is_open = end.empty() || equal_ignoring_case(end, "Unknown") || equal_ignoring_case(end, "None");
        const Window span{time_in(cells["timestart"]), is_open ? open_end : time_in(end)};
        ClusterInventory& cluster = cluster_of(cells);
        if (!cells["nodename"].empty()) return cluster.add_down(checked_name(cells["nodename"]), span);
        if (parse_digits(cells["stateraw"]) > 0 || contains(cells["reason"], "disconnect")) cluster.add_down("", span);
        const auto whole = [](std::string_view cell) { return cell.ends_with('+') ? std::string_view{} : cell; };
        const std::string_view nodes = whole(cells["clusternodes"]);
        cluster.sizes[span.start] = {parse_allocation(whole(cells["tres"])).value_or(Allocation{}).cores,
                                     count_hosts(nodes) ? checked_name(nodes) : ""};
    }

    const std::string& name_;
    TimeReader times_;
    Inventory& into_;
    std::int64_t line_number_ = 0;
    std::string_view cluster_;  // of the last line such as "CLUSTER: alpha"
    std::optional<NamedCells> cells_;
    InventoryText kind_ = InventoryText::none;
};

}  // namespace

std::string command_to_save_nodes() {
    return fmt::format("sinfo -M all --all --exact -o '{}'", sinfo_format);
}

std::string command_to_save_events() {
    return fmt::format("sacctmgr -P show events All_Clusters All_Time format={}", events_format);
}

InventoryText recognize_inventory(std::string_view start) {
    start = without_bom(start);
    for (std::size_t line = 0; line < max_lines_above_header && !start.empty(); ++line) {
        const NamedCells header{take_line(start)};
        if (header.has_any({"jobid", "jobidraw"})) break;
        if (header.kind() != InventoryText::none) return header.kind();
    }
    return InventoryText::none;
}

void read_inventory(std::string_view text, const std::string& name, const Zone& zone, Inventory& into) {
    InventoryReader{name, zone, into}.read(text);
}

void read_inventory(const File& file, const Zone& zone, Inventory& into) {
    const auto stream = open_stream(file);
    std::string text;
    std::array<char, 1 << 16> buffer{};
    while (const std::size_t size = stream->read(buffer)) {
        text.append(buffer.data(), size);
        if (text.size() > max_inventory_bytes) fail("{} is larger than 1 GiB; save a shorter time", file.name());
    }
    require_text(file.name(), std::string_view{text}.substr(0, buffer.size()));
    read_inventory(text, file.name(), zone, into);
}

}  // namespace sluice
