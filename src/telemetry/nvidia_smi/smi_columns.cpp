#include "telemetry/nvidia_smi/smi_columns.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace sluice::smi {
namespace {

// nvidia-smi's names, and those that shell loops give the same columns, without punctuation.
// clang-format off
constexpr auto known_names = std::to_array<std::pair<std::string_view, Meaning>>({
    {"timestamp", stamp}, {"time", stamp}, {"datetime", stamp}, {"date", calendar_day},
    {"index", number}, {"gpuindex", number}, {"gpu", number}, {"gpuid", number},
    {"uuid", uuid}, {"gpuuuid", uuid}, {"pcibusid", bus_id}, {"gpubusid", bus_id},
    {"hostname", host}, {"host", host}, {"node", host},
    {"utilizationgpu", utilization}, {"utilizationgpupercent", utilization}, {"utilizationgpupct", utilization},
    {"gpuutilization", utilization}, {"gpuutil", utilization},
    {"memoryused", memory_used}, {"memoryusedmib", memory_used}, {"memoryusedmb", memory_used},
    {"memorytotal", memory_total}, {"memorytotalmib", memory_total}, {"memorytotalmb", memory_total},
    {"powerdraw", power}, {"powerdraww", power}, {"powerdrawaveragew", power}, {"powerdrawinstantw", power},
    {"powerlimit", power_limit}, {"powerlimitw", power_limit},
    {"enforcedpowerlimit", power_limit}, {"enforcedpowerlimitw", power_limit},
    {"utilizationencoder", encoder}, {"utilizationdecoder", decoder},
    {"displayactive", display}, {"minornumber", minor_number},
    {"pid", pid}, {"processname", process_name},
    {"usedgpumemory", process_memory}, {"usedgpumemorymib", process_memory},
    {"usedmemory", process_memory}, {"usedmemorymib", process_memory},
    // Those of `amd-smi metric` and `amd-smi monitor`, whose MB are MiB.
    {"gfxactivity", utilization}, {"gfx", utilization}, {"socketpower", power}, {"powerusage", power},
    {"usedvram", memory_used}, {"vramused", memory_used}, {"totalvram", memory_total}, {"vramtotal", memory_total},
    {"maxpower", power_limit}, {"encoder", encoder}, {"decoder", decoder},
});
// clang-format on

}  // namespace

std::string_view label_of(Meaning meaning) {
    constexpr std::array<std::string_view, meanings> labels{"timestamp",
                                                            "index",
                                                            "uuid",
                                                            "pci.bus_id",
                                                            "hostname",
                                                            "utilization.gpu",
                                                            "memory.used",
                                                            "memory.total",
                                                            "power.draw",
                                                            "display_active",
                                                            "minor_number",
                                                            "pid",
                                                            "process_name",
                                                            "used_gpu_memory",
                                                            "power.limit",
                                                            "utilization.encoder",
                                                            "utilization.decoder",
                                                            "date"};
    return labels[meaning];
}

Columns::Columns(std::vector<std::string> names) : names_{std::move(names)} {
    places_.fill(absent);
    for (std::size_t place = 0; place < names_.size(); ++place) {
        const std::string key = folded(names_[place]);
        const auto* known =
            std::find_if(known_names.begin(), known_names.end(), [&](auto& each) { return each.first == key; });
        if (known != known_names.end() && !has(known->second)) places_[known->second] = place;
    }
    // Many tables have a date, so only one with a GPU's figures has its time stamps there.
    if (!has(stamp) && has_figures()) std::swap(places_[stamp], places_[calendar_day]);
    // Without a process, it is a shell loop's name for the GPU's own memory.
    if (has(process_memory) && has(utilization) && !has(pid)) {
        if (!has(memory_used)) places_[memory_used] = places_[process_memory];
        places_[process_memory] = absent;
    }
}

char delimiter_of(std::string_view line) {
    // A file with semicolons can have decimal commas, so the comma comes last.
    for (const char delimiter : {';', '\t', '|'}) {
        if (line.find(delimiter) != std::string_view::npos) return delimiter;
    }
    return ',';
}

std::optional<Columns> parse_header(std::string_view line) {
    if (contains(line, "--query")) return std::nullopt;
    const char delimiter = delimiter_of(line);
    std::vector<std::string_view> cells;
    split(line, {&delimiter, 1}, cells);
    const auto is_value = [](std::string_view cell) { return !bare(cell).empty() && is_digit(bare(cell)[0]); };
    const Columns columns{std::vector<std::string>(cells.begin(), cells.end())};
    const bool is_telemetry =
        columns.has(stamp) || columns.has(utilization) || columns.has(memory_used) || columns.has(process_memory);
    return is_telemetry && std::none_of(cells.begin(), cells.end(), is_value) ? std::optional{columns} : std::nullopt;
}

bool has_header_with_figures(std::string_view head) {
    while (!head.empty()) {
        const auto header = parse_header(take_line(head));
        if (header && (header->has_figures() || header->lists_processes())) return true;
    }
    return false;
}

bool do_fields_win(const Columns& header, const std::vector<std::string>& fields, bool are_fields_given) {
    const bool is_known = header.has_figures() || header.lists_processes();
    return fields.size() == header.count() && (are_fields_given || !is_known);
}

bool has_header(std::string_view head) {
    while (!head.empty()) {
        if (parse_header(take_line(head))) return true;
    }
    return false;
}

bool lists_processes(std::string_view head, const std::vector<std::string>& fields, bool are_fields_given) {
    while (!head.empty()) {
        if (const auto header = parse_header(take_line(head)))
            return (do_fields_win(*header, fields, are_fields_given) ? Columns{fields} : *header).lists_processes();
    }
    return Columns{fields}.lists_processes();
}

}  // namespace sluice::smi
