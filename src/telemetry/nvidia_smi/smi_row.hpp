// One row of nvidia-smi's or amd-smi's CSV output: its cells, and the figures in them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/grouped_number.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "model/job.hpp"
#include "model/quantities.hpp"
#include "telemetry/exporter/metric_table.hpp"
#include "telemetry/nvidia_smi/row_pattern.hpp"
#include "telemetry/nvidia_smi/smi_columns.hpp"

namespace sluice::smi {

// The places in RowPattern::Figures.
enum Figure : std::uint8_t { busy_figure, memory_figure, power_figure, activity_figure };

inline bool is_figure(std::string_view cell) {
    return !cell.empty() && is_digit(cell[0]);
}

class CsvRow {
public:
    // `columns` must outlive the row, and may change between rows.
    explicit CsvRow(const Columns& columns) : columns_{columns} {}

    // False unless the line has a cell for each column. The cells are views of `line`.
    bool cut(std::string_view line, char delimiter) {
        cells_.clear();
        const char* begin = line.data();
        bool quoted = false;
        for (const char& c : line) {
            quoted ^= c == '"';
            if (c != delimiter || quoted) continue;
            cells_.emplace_back(begin, &c);
            begin = &c + 1;
        }
        cells_.emplace_back(begin, line.data() + line.size());
        // A process's name can hold the delimiter, and nvidia-smi does not quote it.
        if (cells_.size() > columns_.count() && columns_.has(process_name)) {
            const auto name = cells_.begin() + static_cast<std::ptrdiff_t>(columns_.place(process_name));
            cells_.erase(name, name + static_cast<std::ptrdiff_t>(cells_.size() - columns_.count()));
        }
        return cells_.size() == columns_.count();
    }

    const std::vector<std::string_view>& cells() const { return cells_; }

    // The calls below are for a row that `cut` has accepted.
    std::string_view cell(Meaning meaning) const {
        return columns_.has(meaning) ? bare(cells_[columns_.place(meaning)]) : std::string_view{};
    }

    // A cell such as [N/A] is unknown. False for a number that this column cannot hold.
    bool read_number(Meaning meaning, Maybe& value) const {
        std::string_view text = cell(meaning);
        if (!is_figure(text)) return true;
        const bool is_share = meaning == utilization;
        value = is_share               ? take_scaled(text, percent_ppm)
                : may_be_grouped(text) ? Maybe{}
                                       : take_scaled(text, mebibyte);
        text = trim(text);
        const bool has_unit =
            is_share ? text == "%" : equal_ignoring_case(text, "MiB") || equal_ignoring_case(text, "MB");
        return value && *value <= (is_share ? full_ppm : max_gpu_bytes) && (text.empty() || has_unit);
    }

    // A row is good without these two.
    Maybe activity_ppm(Meaning meaning) const {
        std::string_view text = cell(meaning);
        const Maybe ppm = take_scaled(text, percent_ppm);
        return ppm <= full_ppm ? ppm : std::nullopt;
    }

    Maybe milliwatts(Meaning meaning) const {
        std::string_view text = cell(meaning);
        const Maybe value = take_scaled(text, 1000);
        const bool is_watts = text.empty() || equal_ignoring_case(trim(text), "W");
        return is_watts && value <= most_milliwatts_ ? value : std::nullopt;
    }

    std::int64_t most_milliwatts() const { return most_milliwatts_; }

    // Makes `pattern` match the rows that differ from this one only in their figures.
    void add_to(RowPattern& pattern, char delimiter) const;

    // Why the cell is refused, and what it should hold.
    std::string fault_in(Meaning meaning) const;

    // For a `line` that `cut` has refused. `source` is the option or key that named the columns; empty for a header.
    std::string fault_in_length(std::string_view line, std::string_view source) const;

    // What to do about a log whose rows are like this one, and whose header names no known measure.
    std::string advice_for_unknown_columns() const;

private:
    const Columns& columns_;
    std::vector<std::string_view> cells_;
    std::int64_t most_milliwatts_ = most_of(Measure::power);
};

// Why `fields`, which the option or key `source` gave, find no measure in a log of so many `columns`.
std::string fault_in_fields(const std::vector<std::string>& fields, std::string_view source, std::size_t columns);

}  // namespace sluice::smi
