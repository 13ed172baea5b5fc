#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/text.hpp"
#include "base/time_reader.hpp"
#include "model/host_list.hpp"
#include "model/job.hpp"
#include "model/quantities.hpp"
#include "telemetry/nvidia_smi/process_polls.hpp"
#include "telemetry/nvidia_smi/row_pattern.hpp"
#include "telemetry/nvidia_smi/smi_columns.hpp"
#include "telemetry/nvidia_smi/smi_row.hpp"
#include "telemetry/telemetry_reader.hpp"
#include "telemetry/unread_forms.hpp"

namespace sluice {
namespace {

using namespace smi;

class SmiCsvReader final : public TelemetryReader {
public:
    explicit SmiCsvReader(const ReaderSetup& setup)
        : setup_{setup},
          times_{setup.zone, setup.date_order, setup.dates},
          columns_{setup.fields},
          processes_{setup.reducer} {}

    void read(std::string_view lines, std::uint64_t offset) override {
        for (std::string_view rest = read_as_before(lines); !rest.empty(); rest = read_as_before(rest)) {
            const std::uint64_t line_offset = offset + (lines.size() - rest.size());
            const std::string_view line = without_bom(take_line(rest));
            // A GPU's name may hold another delimiter than the header's.
            if (!has_rows_ && (header_line_.empty() || !row_.cut(line, delimiter_))) delimiter_ = delimiter_of(line);
            if (!read_row(line)) {
                read_other(line, line_offset);
            } else if (known_gpu_ && columns_.has(stamp) && !columns_.lists_processes() && !joins_date_) {
                learn(*known_gpu_, {line.data() + line.size(), rest.data()});
            }
        }
    }

    // A figure with its unit after it is whole. One in a later column than any that counts does no harm.
    bool may_be_cut(std::string_view line) const override {
        const Meaning last = columns_.count() > 0 ? columns_.meaning_at(columns_.count() - 1) : meanings;
        const bool is_amount = last == utilization || last == memory_used || last == process_memory;
        return has_rows_ && (is_amount ? is_digit(line.back()) : last < utilization);
    }

    void finish() override {
        if (!unknown_measures_.empty()) setup_.reducer.note_unknown_measures(unknown_measures_);
        processes_.close_all();
        // nvidia-smi stamps the GPUs of one poll within a few milliseconds.
        if (burst_rows_ > 0 && 4 * burst_rows_ >= unnamed_rows_) setup_.reducer.note_mixed_gpus();
    }

private:
    // What a row says of its GPU.
    struct Sample {
        std::int64_t time_ms = 0;
        Maybe busy_ppm, used_bytes, milliwatts, activity_ppm, minor_number;
        bool drives_display = false;
    };

    struct KnownGpu {
        std::string host;
        std::string name;
        Reducer::Series* series;
        TimeReader* times;
        std::string uuid;
        RowPattern pattern = {};
        Sample sample = {};  // of its last row
        std::int64_t slow_rows = 0;
    };

    // Takes rows for as long as each is like the last of the GPU whose turn it is, and gives the rest.
    std::string_view read_as_before(std::string_view lines) {
        const char* at = lines.data();
        const char* const end = at + lines.size();
        while (at != end && !known_.empty()) {
            const std::size_t turn = turn_ + 1 < known_.size() ? turn_ + 1 : 0;
            KnownGpu& gpu = known_[turn];
            Sample& sample = gpu.sample;
            RowPattern::Figures figures{};
            const char* next =
                gpu.pattern.is_usable() ? gpu.pattern.match(at, *gpu.times, sample.time_ms, figures) : nullptr;
            if (!next || figures[busy_figure] > full_ppm || figures[memory_figure] > max_gpu_bytes ||
                figures[power_figure] > row_.most_milliwatts() || figures[activity_figure] > 0)
                break;
            if (sample.busy_ppm) sample.busy_ppm = figures[busy_figure];
            if (sample.used_bytes) sample.used_bytes = figures[memory_figure];
            if (sample.milliwatts) sample.milliwatts = figures[power_figure];
            deliver(*gpu.series, sample);
            gpu.slow_rows = 0;
            turn_ = turn;
            at = next;
        }
        return {at, end};
    }

    // Makes the GPU's pattern from the row just read.
    void learn(KnownGpu& gpu, std::string_view line_end) {
        // In a log that no pattern fits, making them would only add to the time.
        if (++gpu.slow_rows > 64 && gpu.slow_rows % 64 != 0) return;
        gpu.pattern.clear();
        gpu.sample = sample_;
        // A row in which the encoder or decoder works matches no pattern.
        gpu.sample.activity_ppm.reset();
        if (!line_end.ends_with('\n') || (columns_.has(power) && !sample_.milliwatts && is_figure(cell(power)))) return;
        row_.add_to(gpu.pattern, delimiter_);
        gpu.pattern.add_text(line_end);
    }

    std::string_view cell(Meaning meaning) const { return row_.cell(meaning); }

    bool read_number(Meaning meaning, Maybe& value) {
        if (row_.read_number(meaning, value)) return true;
        bad_cell_ = meaning;
        return false;
    }

    // Null if the row should name its GPU and does not.
    Reducer::Series* find_series() {
        const Meaning identity = columns_.has(number) ? number : columns_.has(uuid) ? uuid : bus_id;
        std::string_view name = columns_.has(identity) ? cell(identity) : "0";
        if (name.ends_with(".0") && identity == number) name.remove_suffix(2);
        const std::string_view node = cell(host);
        const std::string_view id = is_known(cell(uuid)) ? cell(uuid) : "";
        // Rows cycle through the GPUs, so the search starts after the last one found.
        for (std::size_t tried = 0; tried < std::min<std::size_t>(known_.size(), 64); ++tried) {
            turn_ = turn_ + 1 < known_.size() ? turn_ + 1 : 0;
            if (known_[turn_].name != name || known_[turn_].host != node || known_[turn_].uuid != id) continue;
            known_gpu_ = &known_[turn_];
            return known_gpu_->series;
        }
        if (identity == number ? !parse_digits(name) : name.empty() || name.starts_with('[')) {
            bad_cell_ = identity;
            return nullptr;
        }
        Reducer::Series& series = setup_.reducer.series(node_of_row(), name, id);
        if (known_.size() < 64)
            known_.push_back({std::string{node}, std::string{name}, &series, &times_of_row(), std::string{id}});
        return &series;
    }

    static bool is_known(std::string_view cell) { return !cell.empty() && !cell.starts_with('[') && cell != "N/A"; }

    std::string node_of_row() const {
        return is_known(cell(host)) && !setup_.is_node_given ? node_key(cell(host)) : setup_.node;
    }

    TimeReader& times_of_row() {
        if (!setup_.zone_of || !columns_.has(host)) return times_;
        const Zone& zone = setup_.zone_of(node_of_row());
        return times_by_zone_.try_emplace(&zone, zone, setup_.date_order, setup_.dates).first->second;
    }

    Maybe read_time() {
        TimeReader& times = times_of_row();
        const Maybe whole_ms = times.milliseconds(cell(stamp), last_ms_);
        if (whole_ms || !columns_.has(calendar_day) || cell(stamp).empty()) return whole_ms;
        joins_date_ = true;
        joined_stamp_.assign(cell(calendar_day)).append(1, ' ').append(cell(stamp));
        return times.milliseconds(joined_stamp_, last_ms_);
    }

    bool read_row(std::string_view line) {
        bad_cell_ = meanings;
        known_gpu_ = nullptr;
        if (!row_.cut(line, delimiter_)) return false;
        const Maybe time_ms = columns_.has(stamp) ? read_time() : no_time;
        if (!time_ms) bad_cell_ = stamp;
        // Without a time, nothing else tells a row from a header or a message.
        if (!time_ms || (!columns_.has(stamp) && (!has_value(line) || parse_header(line)))) return false;
        if (columns_.lists_processes()) return read_process(*time_ms);
        if (!columns_.has_figures()) {
            if (unknown_measures_.empty()) unknown_measures_ = unknown_measures();
            return true;
        }
        sample_ = {.time_ms = *time_ms,
                   .busy_ppm = {},
                   .used_bytes = {},
                   .milliwatts = row_.milliwatts(power),
                   .activity_ppm = std::max(row_.activity_ppm(encoder), row_.activity_ppm(decoder)),
                   .minor_number = parse_digits(cell(minor_number)),
                   .drives_display = equal_ignoring_case(cell(display), "Enabled")};
        if (!read_number(utilization, sample_.busy_ppm) || !read_number(memory_used, sample_.used_bytes)) return false;
        Reducer::Series* series = find_series();
        if (!series || (!series->total_bytes && !read_number(memory_total, series->total_bytes))) return false;
        has_rows_ = true;
        setup_.reducer.set_power_limit(*series, row_.milliwatts(power_limit));
        deliver(*series, sample_);
        setup_.reducer.add_activity(*series, sample_.time_ms, sample_.activity_ppm, no_claim_);
        return true;
    }

    [[gnu::always_inline]] void deliver(Reducer::Series& series, const Sample& sample) {
        const std::int64_t time_ms = sample.time_ms;
        if (time_ms != no_time) {
            if (!names_gpus() && !columns_.has(host)) [[unlikely]] {
                ++unnamed_rows_;
                burst_rows_ += time_ms >= last_ms_ && time_ms - last_ms_ < 10 ? 1 : 0;
            }
            last_ms_ = time_ms;
        }
        Reducer& reducer = setup_.reducer;
        reducer.add(series, Channel::utilization, time_ms, sample.busy_ppm, no_claim_);
        if (sample.used_bytes) reducer.add(series, Channel::memory, time_ms, sample.used_bytes, no_claim_);
        if (sample.milliwatts) reducer.add(series, Channel::power, time_ms, sample.milliwatts, no_claim_);
        if (!reducer.wants_moments()) return;
        series.minor_number = sample.minor_number;
        reducer.observe(series, {.time_ms = time_ms,
                                 .utilization_ppm = sample.busy_ppm,
                                 .used_bytes = sample.used_bytes,
                                 .drives_display = sample.drives_display,
                                 .activity_ppm = sample.activity_ppm,
                                 .power_mw = sample.milliwatts});
    }

    bool read_process(std::int64_t time_ms) {
        Maybe used_bytes;
        Reducer::Series* series = read_number(process_memory, used_bytes) ? find_series() : nullptr;
        if (!series) return false;
        // The processes of a node's several GPUs must not be added up as one's.
        if (!names_gpus()) setup_.reducer.note_mixed_gpus();
        if (time_ms != no_time) last_ms_ = time_ms;
        has_rows_ = true;
        processes_.add(*series, time_ms, parse_digits(cell(pid)), used_bytes);
        return true;
    }

    bool names_gpus() const { return columns_.has(number) || columns_.has(uuid) || columns_.has(bus_id); }

    static bool has_value(std::string_view line) { return line.find_first_of("0123456789[") != std::string_view::npos; }

    void read_other(std::string_view line, std::uint64_t offset) {
        // An empty row, or the fence around text that was copied from a chat.
        if (line.find_first_not_of(" \t\",;|") == std::string_view::npos || line.starts_with("```")) return;
        // A loop around nvidia-smi repeats the header with each poll.
        if (line == header_line_) {
            processes_.close_all();
        } else if (const auto header = parse_header(line)) {
            processes_.close_all();
            header_line_ = line;
            for (KnownGpu& gpu : known_) gpu.pattern.clear();
            are_columns_of_fields_ = do_fields_win(*header, setup_.fields, setup_.are_fields_given);
            columns_ = are_columns_of_fields_ ? Columns{setup_.fields} : *header;
            joins_date_ = false;
            delimiter_ = delimiter_of(line);
        } else if (!has_rows_ && header_line_.empty() && row_.cells().size() == columns_.count() &&
                   line.find_first_of("0123456789") == std::string_view::npos) {
            header_line_ = line;  // in the user's own words, above the columns that the fields name
        } else if (bad_cell_ != meanings) {
            setup_.reducer.reject(offset, row_.fault_in(bad_cell_));
        } else if (columns_.count() > 0) {
            setup_.reducer.reject(offset, row_.fault_in_length(line, are_columns_of_fields_ ? source_of_fields() : ""));
        } else if (row_.cells().size() > 2 && times_.milliseconds(bare(row_.cells()[0]))) {
            setup_.reducer.reject(
                offset, "a row stands above the first header; " + advice_to_name_columns(row_.cells().size()));
        }
    }

    std::string_view source_of_fields() const { return setup_.are_fields_given ? "--fields" : "telemetry-fields"; }

    std::string unknown_measures() const {
        if (!are_columns_of_fields_ && !setup_.are_fields_given)
            return "no column of it is a known measure; " + row_.advice_for_unknown_columns();
        return fault_in_fields(setup_.fields, source_of_fields(), columns_.count());
    }

    ReaderSetup setup_;
    TimeReader times_;
    std::map<const Zone*, TimeReader> times_by_zone_;
    Columns columns_;
    bool are_columns_of_fields_ = true;
    CsvRow row_{columns_};
    ProcessPolls processes_;
    char delimiter_ = ',';
    bool has_rows_ = false;  // until then, each line may have another delimiter
    Meaning bad_cell_ = meanings;
    std::vector<KnownGpu> known_;
    std::size_t turn_ = 0;
    KnownGpu* known_gpu_ = nullptr;  // that of the last row, unless it was new
    Sample sample_;
    std::string header_line_;
    std::string unknown_measures_;  // what to say of rows that have no known figure
    std::string joined_stamp_;
    bool joins_date_ = false;
    LabelMatch no_claim_;
    std::int64_t last_ms_ = 0;
    std::int64_t unnamed_rows_ = 0;
    std::int64_t burst_rows_ = 0;
};

}  // namespace

std::unique_ptr<TelemetryReader> smi_csv_reader(const ReaderSetup& setup) {
    return std::make_unique<SmiCsvReader>(setup);
}

}  // namespace sluice
