// The columns of nvidia-smi's or amd-smi's CSV output, found by their names.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::smi {

// The three that identify a GPU stand in order of preference.
enum Meaning : std::uint8_t {
    stamp,
    number,
    uuid,
    bus_id,
    host,
    utilization,
    memory_used,
    memory_total,
    power,
    display,
    minor_number,
    pid,
    process_name,
    process_memory,
    power_limit,
    encoder,
    decoder,
    calendar_day,  // beside a stamp that is only a time of day
    meanings
};

std::string_view label_of(Meaning meaning);

class Columns {
public:
    explicit Columns(std::vector<std::string> names);

    std::size_t count() const { return names_.size(); }
    const std::string& name_at(std::size_t place) const { return names_[place]; }
    bool has(Meaning meaning) const { return places_[meaning] != absent; }
    std::size_t place(Meaning meaning) const { return places_[meaning]; }
    // `meanings` for a column that has none.
    Meaning meaning_at(std::size_t place) const {
        return static_cast<Meaning>(std::find(places_.begin(), places_.end(), place) - places_.begin());
    }
    bool has_figures() const {
        return has(utilization) || has(memory_used) || has(memory_total) || has(power) || has(encoder) || has(decoder);
    }
    // A row is a process, not a GPU.
    bool lists_processes() const { return has(process_memory) || (has(pid) && !has(utilization) && !has(memory_used)); }

private:
    static constexpr std::size_t absent = std::numeric_limits<std::size_t>::max();
    std::vector<std::string> names_;
    std::array<std::size_t, meanings> places_{};
};

char delimiter_of(std::string_view line);

std::optional<Columns> parse_header(std::string_view line);

// These look at the start of a log.
bool has_header(std::string_view head);
bool has_header_with_figures(std::string_view head);
// As `nvidia-smi --query-compute-apps=... --format=csv` does.
bool lists_processes(std::string_view head, const std::vector<std::string>& fields, bool are_fields_given);

// --fields wins over a header of as many columns. The configured fields win only over one that names no measure.
bool do_fields_win(const Columns& header, const std::vector<std::string>& fields, bool are_fields_given);

}  // namespace sluice::smi
