// The screen that `nvidia-smi` prints without options, once or again and again, perhaps amid a job's other output.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "base/time_reader.hpp"
#include "model/job.hpp"
#include "model/quantities.hpp"
#include "telemetry/exporter/metric_table.hpp"
#include "telemetry/nvidia_smi/smi_columns.hpp"
#include "telemetry/telemetry_reader.hpp"

namespace sluice {
namespace {

std::string_view take_screen_word(std::string_view& text) {
    text = trim(text);
    const std::string_view word{text.begin(), std::find_if(text.begin(), text.end(), is_blank)};
    text.remove_prefix(word.size());
    return word;
}

bool is_screen_title(std::string_view line) {
    return take_screen_word(line) == "|" && equal_ignoring_case(take_screen_word(line), "NVIDIA-SMI");
}

// A word such as "120W". Unknown for N/A and ERR!, and for a figure out of range.
Maybe screen_figure(std::string_view word, std::string_view unit, std::int64_t scale, std::int64_t most) {
    const Maybe value = take_scaled(word, scale);
    return value <= most && equal_ignoring_case(word, unit) ? value : std::nullopt;
}

// The figures on either side of the slash in "P0 120W / 300W".
std::array<Maybe, 2> used_and_limit(std::string_view cell, std::string_view unit, std::int64_t scale,
                                    std::int64_t most) {
    for (std::string_view before, word; !(word = take_screen_word(cell)).empty(); before = word) {
        if (word == "/")
            return {screen_figure(before, unit, scale, most), screen_figure(take_screen_word(cell), unit, scale, most)};
    }
    return {};
}

class ScreenReader final : public TelemetryReader {
public:
    explicit ScreenReader(const ReaderSetup& setup) : setup_{setup}, times_{setup.zone} {}

    void read(std::string_view lines, std::uint64_t offset) override {
        for (std::string_view rest = lines; !rest.empty();) {
            offset_ = offset + (lines.size() - rest.size());
            const std::string_view line = bare(without_bom(take_line(rest)));
            if (line.starts_with('|')) {
                read_table_line(line);
            } else if (const Maybe time_ms = time_in(line)) {
                date_ms_ = last_ms_ = *time_ms;
            }
        }
    }

    void finish() override { end_screen(); }

private:
    enum class Table : std::uint8_t { none, gpus, processes };

    struct Gpu {
        Reducer::Series* series = nullptr;
        std::optional<GpuSnapshot> moment = {};  // waits for the screen's list of processes
    };

    // "Tue Mar 10 12:00:00 2026", in the node's zone.
    Maybe time_in(std::string_view line) {
        static constexpr std::array<std::string_view, 12> months{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                                                 "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
        if (take_screen_word(line).size() != 3) return std::nullopt;
        const std::string_view name = take_screen_word(line);
        const auto* month = std::find_if(months.begin(), months.end(),
                                         [&](std::string_view each) { return equal_ignoring_case(each, name); });
        const Maybe day = parse_digits(take_screen_word(line));
        const std::string_view clock = take_screen_word(line);
        const Maybe year = parse_digits(take_screen_word(line));
        if (month == months.end() || !day || !year || !line.empty()) return std::nullopt;
        const std::string stamp = fmt::format("{}-{:02}-{:02} {}", *year, month - months.begin() + 1, *day, clock);
        return times_.milliseconds(stamp, last_ms_);
    }

    void read_table_line(std::string_view line) {
        if (is_screen_title(line)) {
            end_screen();
            time_ms_ = std::exchange(date_ms_, no_time);
            table_ = Table::gpus;
            return;
        }
        split(line, "|", cells_);
        std::string_view first = cells_[1];
        const std::string_view word = take_screen_word(first);
        if (equal_ignoring_case(word, "Processes:")) table_ = Table::processes;
        const Maybe index = parse_digits(word);
        if (table_ == Table::processes && index) note_process(*index);
        if (table_ != Table::gpus) return;

        // The table of MIG instances has four cells, and no utilization.
        const bool has_three_cells = cells_.size() == 5 && cells_[4].empty();
        const bool names_gpu = has_three_cells && index && contains(cells_[2], ":");
        if (const Maybe named = std::exchange(named_, names_gpu ? index : Maybe{})) {
            if (has_three_cells && !names_gpu && contains(cells_[1], "/")) return read_figures(*named);
            setup_.reducer.reject(offset_, fmt::format("{} is not the figures of GPU {}", excerpt(line), *named));
        }
        if (names_gpu) drives_display_ = folded(cells_[2]).ends_with("on");
    }

    void read_figures(std::int64_t index) {
        Reducer& reducer = setup_.reducer;
        Gpu& gpu = gpus_[index];
        if (!gpu.series) gpu.series = &reducer.series(setup_.node, std::to_string(index));
        const auto [milliwatts, limit_mw] = used_and_limit(cells_[1], "W", 1000, most_of(Measure::power));
        const auto [used_bytes, total_bytes] = used_and_limit(cells_[2], "MiB", mebibyte, max_gpu_bytes);
        const Maybe busy_ppm = screen_figure(take_screen_word(cells_[3]), "%", percent_ppm, full_ppm);
        if (!gpu.series->total_bytes) gpu.series->total_bytes = total_bytes;
        reducer.set_power_limit(*gpu.series, limit_mw);
        reducer.add(*gpu.series, Channel::utilization, time_ms_, busy_ppm, {});
        if (used_bytes) reducer.add(*gpu.series, Channel::memory, time_ms_, used_bytes, {});
        if (milliwatts) reducer.add(*gpu.series, Channel::power, time_ms_, milliwatts, {});
        gpu.moment = {.time_ms = time_ms_,
                      .utilization_ppm = busy_ppm,
                      .used_bytes = used_bytes,
                      .drives_display = drives_display_,
                      .power_mw = milliwatts};
    }

    void note_process(std::int64_t index) {
        const auto gpu = gpus_.find(index);
        if (gpu != gpus_.end() && gpu->second.moment) gpu->second.moment->has_process = true;
    }

    void end_screen() {
        named_.reset();
        for (auto& [index, gpu] : gpus_) {
            if (const auto moment = std::exchange(gpu.moment, std::nullopt))
                setup_.reducer.observe(*gpu.series, *moment);
        }
    }

    ReaderSetup setup_;
    TimeReader times_;
    std::vector<std::string_view> cells_;
    std::map<std::int64_t, Gpu> gpus_;
    Table table_ = Table::none;
    Maybe named_;  // the GPU whose figures the next line holds
    bool drives_display_ = false;
    std::uint64_t offset_ = 0;
    std::int64_t date_ms_ = no_time;  // of the screen to come
    std::int64_t time_ms_ = no_time;
    std::int64_t last_ms_ = 0;
};

}  // namespace

bool is_smi_screen(std::string_view head) {
    // A job's script may print one screen above its CSV log.
    if (smi::has_header_with_figures(head)) return false;
    while (!head.empty()) {
        if (is_screen_title(bare(take_line(head)))) return true;
    }
    return false;
}

std::unique_ptr<TelemetryReader> smi_screen_reader(const ReaderSetup& setup) {
    return std::make_unique<ScreenReader>(setup);
}

}  // namespace sluice
