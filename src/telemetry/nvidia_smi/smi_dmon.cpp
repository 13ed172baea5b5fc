#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "base/text.hpp"
#include "base/time_reader.hpp"
#include "model/job.hpp"
#include "model/quantities.hpp"
#include "telemetry/exporter/metric_table.hpp"
#include "telemetry/telemetry_reader.hpp"

namespace sluice {
namespace {

enum Meaning : std::uint8_t { date, clock, number, utilization, memory_used, power, encoder, decoder, meanings };

// `mem` is the activity of the memory bus, not its fill.
constexpr std::array<std::string_view, meanings> names{"date", "time", "gpu", "sm", "fb", "pwr", "enc", "dec"};

// Blanks, or the commas of `--format csv`, or what a spreadsheet made of either.
void cut(std::string_view line, std::vector<std::string_view>& cells) {
    const auto separates = [](char c) { return is_blank(c) || c == ',' || c == ';' || c == '"' || c == '#'; };
    cells.clear();
    for (const auto* at = line.begin(); (at = std::find_if_not(at, line.end(), separates)) != line.end();) {
        const auto* const end = std::find_if(at, line.end(), separates);
        cells.emplace_back(at, end);
        at = end;
    }
}

struct Columns {
    std::size_t count = 0;
    std::array<std::optional<std::size_t>, meanings> places;
};

bool is_comment(std::string_view line) {
    const std::size_t start = line.find_first_not_of(" \t\"");
    return start != std::string_view::npos && line[start] == '#';
}

std::optional<Columns> parse_header(std::string_view line) {
    if (!is_comment(line)) return std::nullopt;
    std::vector<std::string_view> cells;
    cut(line, cells);
    Columns columns{cells.size(), {}};
    for (std::size_t place = 0; place < cells.size(); ++place) {
        const auto* name = std::find(names.begin(), names.end(), lower(cells[place]));
        if (name != names.end()) columns.places[static_cast<std::size_t>(name - names.begin())] = place;
    }
    // pmon's table looks the same, but has a row for each process.
    const auto is_pid = [](std::string_view cell) { return equal_ignoring_case(cell, "pid"); };
    const bool has_figures = columns.places[utilization] || columns.places[memory_used];
    if (!columns.places[number] || !has_figures || std::any_of(cells.begin(), cells.end(), is_pid)) return std::nullopt;
    return columns;
}

class DmonReader final : public TelemetryReader {
public:
    explicit DmonReader(const ReaderSetup& setup) : setup_{setup}, times_{setup.zone} {}

    void read(std::string_view lines, std::uint64_t offset) override {
        for (std::string_view rest = lines; !rest.empty();) {
            const std::uint64_t line_offset = offset + (lines.size() - rest.size());
            const std::string_view line = without_bom(take_line(rest));
            if (is_comment(line)) {
                columns_ = parse_header(line).value_or(columns_);
                continue;
            }
            cut(line, cells_);
            // Above the first header stands a title or a prompt, unless the log was rotated in mid-table.
            if (cells_.empty() || (columns_.count == 0 && !parse_digits(cells_[0])) || read_row()) continue;
            setup_.reducer.reject(line_offset, fmt::format("{} {}", excerpt(trim(line)), fault_in_row()));
        }
    }

    bool may_be_cut(std::string_view line) const override {
        const auto is_last = [&](Meaning meaning) { return columns_.places[meaning] == columns_.count - 1; };
        return is_digit(line.back()) && (is_last(utilization) || is_last(memory_used));
    }

private:
    std::string_view cell(Meaning meaning) const {
        const auto& place = columns_.places[meaning];
        return place ? cells_[*place] : "-";
    }

    // False for anything but a number up to `most`, or the dash of an unknown one.
    bool read_number(Meaning meaning, std::int64_t unit, std::int64_t most, Maybe& value) const {
        std::string_view text = cell(meaning);
        if (text == "-") return true;
        value = take_scaled(text, unit);
        return value && *value <= most && text.empty();
    }

    // A row is good without it.
    Maybe read_extra(Meaning meaning, std::int64_t unit, std::int64_t most) const {
        Maybe value;
        return read_number(meaning, unit, most, value) ? value : std::nullopt;
    }

    // A time of day without its date places nothing.
    Maybe time_ms() {
        if (!columns_.places[date] || !columns_.places[clock]) return no_time;
        stamp_ = cell(date);
        if (stamp_.size() == 8 && parse_digits(stamp_)) stamp_.insert(6, 1, '-').insert(4, 1, '-');
        return times_.milliseconds(stamp_.append(1, ' ').append(cell(clock)), last_ms_);
    }

    std::string fault_in_row() {
        if (columns_.count == 0) return "stands above the first header; copy the header to the top of the file";
        if (cells_.size() != columns_.count)
            return fmt::format("has {} where the header has {}", count_of(std::ssize(cells_), "field"), columns_.count);
        if (!parse_digits(cell(number))) return "has no GPU's number under gpu";
        if (!time_ms()) return "has no date and time such as 20260310 12:00:00";
        Maybe ignored;
        return read_number(utilization, percent_ppm, full_ppm, ignored) ? "has no memory in MB under fb"
                                                                        : "has no percentage from 0 to 100 under sm";
    }

    bool read_row() {
        if (cells_.size() != columns_.count) return false;
        const Maybe index = parse_digits(cell(number));
        const Maybe at_ms = time_ms();
        Maybe busy_ppm;
        Maybe used_bytes;
        if (!index || !at_ms || !read_number(utilization, percent_ppm, full_ppm, busy_ppm) ||
            !read_number(memory_used, mebibyte, max_gpu_bytes, used_bytes)) {
            return false;
        }
        Reducer::Series*& series = series_[*index];
        if (!series) series = &setup_.reducer.series(setup_.node, std::to_string(*index));
        if (*at_ms != no_time) last_ms_ = *at_ms;
        setup_.reducer.add(*series, Channel::utilization, *at_ms, busy_ppm, {});
        if (used_bytes) setup_.reducer.add(*series, Channel::memory, *at_ms, used_bytes, {});
        const Maybe milliwatts = read_extra(power, 1000, most_of(Measure::power));
        if (milliwatts) setup_.reducer.add(*series, Channel::power, *at_ms, milliwatts, {});
        const Maybe activity_ppm =
            std::max(read_extra(encoder, percent_ppm, full_ppm), read_extra(decoder, percent_ppm, full_ppm));
        setup_.reducer.add_activity(*series, *at_ms, activity_ppm, {});
        setup_.reducer.observe(*series, {.time_ms = *at_ms,
                                         .utilization_ppm = busy_ppm,
                                         .used_bytes = used_bytes,
                                         .activity_ppm = activity_ppm,
                                         .power_mw = milliwatts});
        return true;
    }

    ReaderSetup setup_;
    TimeReader times_;
    Columns columns_;
    std::vector<std::string_view> cells_;
    std::string stamp_;
    std::map<std::int64_t, Reducer::Series*> series_;
    std::int64_t last_ms_ = 0;
};

}  // namespace

bool is_smi_dmon(std::string_view head) {
    while (!head.empty()) {
        const std::string_view line = take_line(head);
        if (!line.starts_with("# HELP ") && parse_header(line)) return true;
    }
    return false;
}

std::unique_ptr<TelemetryReader> smi_dmon_reader(const ReaderSetup& setup) {
    return std::make_unique<DmonReader>(setup);
}

}  // namespace sluice
