#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/grouped_number.hpp"
#include "base/text.hpp"
#include "base/time_reader.hpp"
#include "model/host_list.hpp"
#include "model/job.hpp"
#include "model/quantities.hpp"
#include "telemetry/exporter/metric_table.hpp"
#include "telemetry/nvidia_smi/process_polls.hpp"
#include "telemetry/nvidia_smi/row_pattern.hpp"
#include "telemetry/nvidia_smi/smi_columns.hpp"
#include "telemetry/telemetry_reader.hpp"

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
            if (!has_rows_) delimiter_ = delimiter_of(line);
            if (!read_row(line)) {
                read_other(line, line_offset);
            } else if (known_gpu_ && columns_.has(stamp) && !columns_.lists_processes()) {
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
        if (has_unknown_rows_) {
            setup_.reducer.note_unknown_measures(
                "no column of it is a known measure; name them in its header as nvidia-smi does, such as "
                "utilization.gpu, or with --fields");
        }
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

    enum Figure : std::uint8_t { busy_figure, memory_figure, power_figure, activity_figure };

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
                figures[power_figure] > most_milliwatts_ || figures[activity_figure] > 0)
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
        for (std::size_t place = 0; place < cells_.size(); ++place) {
            const std::string_view whole = cells_[place];
            const std::string_view text = bare(whole);
            if (place > 0) gpu.pattern.add_text({&delimiter_, 1});
            if (!is_figure(text)) {
                gpu.pattern.add_text(whole);
                continue;
            }
            gpu.pattern.add_text({whole.data(), text.data()});
            add_cell(gpu.pattern, columns_.meaning_at(place), text);
            gpu.pattern.add_text({text.data() + text.size(), whole.data() + whole.size()});
        }
        gpu.pattern.add_text(line_end);
    }

    static bool is_figure(std::string_view cell) { return !cell.empty() && is_digit(cell[0]); }

    void add_cell(RowPattern& pattern, Meaning meaning, std::string_view text) const {
        switch (meaning) {
            case stamp: return pattern.add_stamp(text);
            case utilization: return pattern.add_number(text, busy_figure, percent_ppm);
            case memory_used: return pattern.add_number(text, memory_figure, mebibyte);
            case power: return pattern.add_number(text, power_figure, 1000);
            case encoder:
            case decoder: return pattern.add_number(text, activity_figure, percent_ppm);
            case meanings: return pattern.add_any_number(text);
            default: return pattern.add_text(text);
        }
    }

    void cut(std::string_view line) {
        cells_.clear();
        const char* begin = line.data();
        bool quoted = false;
        for (const char& c : line) {
            quoted ^= c == '"';
            if (c != delimiter_ || quoted) continue;
            cells_.emplace_back(begin, &c);
            begin = &c + 1;
        }
        cells_.emplace_back(begin, line.data() + line.size());
    }

    std::string_view cell(Meaning meaning) const {
        return columns_.has(meaning) ? bare(cells_[columns_.place(meaning)]) : std::string_view{};
    }

    // A cell such as [N/A] is unknown. False for a number that this column cannot hold.
    bool read_number(Meaning meaning, Maybe& value) {
        std::string_view text = cell(meaning);
        if (text.empty() || !is_digit(text[0])) return true;
        const bool is_share = meaning == utilization;
        value = is_share               ? take_scaled(text, percent_ppm)
                : may_be_grouped(text) ? Maybe{}
                                       : take_scaled(text, mebibyte);
        text = trim(text);
        const bool has_unit =
            is_share ? text == "%" : equal_ignoring_case(text, "MiB") || equal_ignoring_case(text, "MB");
        if (value && *value <= (is_share ? full_ppm : max_gpu_bytes) && (text.empty() || has_unit)) return true;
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

    bool read_row(std::string_view line) {
        cut(line);
        bad_cell_ = meanings;
        known_gpu_ = nullptr;
        // A process's name can hold the delimiter, and nvidia-smi does not quote it.
        if (cells_.size() > columns_.count() && columns_.has(process_name)) {
            const auto name = cells_.begin() + static_cast<std::ptrdiff_t>(columns_.place(process_name));
            cells_.erase(name, name + static_cast<std::ptrdiff_t>(cells_.size() - columns_.count()));
        }
        if (cells_.size() != columns_.count()) return false;
        const Maybe time_ms = columns_.has(stamp) ? times_of_row().milliseconds(cell(stamp), last_ms_) : no_time;
        if (!time_ms) bad_cell_ = stamp;
        // Without a time, nothing else tells a row from a header or a message.
        if (!time_ms || (!columns_.has(stamp) && (!has_value(line) || parse_header(line)))) return false;
        if (columns_.lists_processes()) return read_process(*time_ms);
        if (!columns_.has_figures()) return has_unknown_rows_ = true;
        sample_ = {.time_ms = *time_ms,
                   .busy_ppm = {},
                   .used_bytes = {},
                   .milliwatts = read_power(power),
                   .activity_ppm = std::max(read_activity(encoder), read_activity(decoder)),
                   .minor_number = parse_digits(cell(minor_number)),
                   .drives_display = equal_ignoring_case(cell(display), "Enabled")};
        if (!read_number(utilization, sample_.busy_ppm) || !read_number(memory_used, sample_.used_bytes)) return false;
        Reducer::Series* series = find_series();
        if (!series || (!series->total_bytes && !read_number(memory_total, series->total_bytes))) return false;
        has_rows_ = true;
        setup_.reducer.set_power_limit(*series, read_power(power_limit));
        deliver(*series, sample_);
        setup_.reducer.add_activity(*series, sample_.time_ms, sample_.activity_ppm, no_claim_);
        return true;
    }

    Maybe read_activity(Meaning meaning) const {
        std::string_view text = cell(meaning);
        const Maybe ppm = take_scaled(text, percent_ppm);
        return ppm <= full_ppm ? ppm : std::nullopt;
    }

    // A row is good without it.
    Maybe read_power(Meaning meaning) const {
        std::string_view text = cell(meaning);
        const Maybe milliwatts = take_scaled(text, 1000);
        const bool is_watts = text.empty() || equal_ignoring_case(trim(text), "W");
        return is_watts && milliwatts <= most_milliwatts_ ? milliwatts : std::nullopt;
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
        if (line.find_first_not_of(" \t\",;|") == std::string_view::npos) return;
        // A loop around nvidia-smi repeats the header with each poll.
        if (line == header_line_) {
            processes_.close_all();
        } else if (const auto header = parse_header(line)) {
            processes_.close_all();
            header_line_ = line;
            for (KnownGpu& gpu : known_) gpu.pattern.clear();
            columns_ = columns_under(*header, setup_.fields, setup_.are_fields_given);
            delimiter_ = delimiter_of(line);
        } else if (!has_rows_ && header_line_.empty() && cells_.size() == columns_.count() &&
                   line.find_first_of("0123456789") == std::string_view::npos) {
            header_line_ = line;  // in the user's own words, above the columns that the fields name
        } else if (bad_cell_ != meanings) {
            setup_.reducer.reject(offset,
                                  fmt::format("{} cannot be {}", label_of(bad_cell_), excerpt(cell(bad_cell_))));
        } else if (columns_.count() > 0) {
            setup_.reducer.reject(offset, fmt::format("{} where the columns ask for {}, in {}",
                                                      count_of(static_cast<std::int64_t>(cells_.size()), "field"),
                                                      columns_.count(), excerpt(line)));
        } else if (cells_.size() > 2 && times_.milliseconds(bare(cells_[0]))) {
            setup_.reducer.reject(offset, "a row stands above the first header");
        }
    }

    ReaderSetup setup_;
    TimeReader times_;
    std::map<const Zone*, TimeReader> times_by_zone_;
    Columns columns_;
    ProcessPolls processes_;
    char delimiter_ = ',';
    bool has_rows_ = false;  // until then, each line may have another delimiter
    std::vector<std::string_view> cells_;
    Meaning bad_cell_ = meanings;
    std::vector<KnownGpu> known_;
    std::size_t turn_ = 0;
    KnownGpu* known_gpu_ = nullptr;  // that of the last row, unless it was new
    Sample sample_;
    std::string header_line_;
    bool has_unknown_rows_ = false;
    std::int64_t most_milliwatts_ = most_of(Measure::power);
    LabelMatch no_claim_;
    std::int64_t last_ms_ = 0;
    std::int64_t unnamed_rows_ = 0;
    std::int64_t burst_rows_ = 0;
};

}  // namespace

bool is_smi_csv(std::string_view head) {
    while (!head.empty()) {
        if (parse_header(take_line(head))) return true;
    }
    return false;
}

bool is_smi_processes(std::string_view head, const std::vector<std::string>& fields, bool are_fields_given) {
    while (!head.empty()) {
        if (const auto header = parse_header(take_line(head)))
            return columns_under(*header, fields, are_fields_given).lists_processes();
    }
    return Columns{fields}.lists_processes();
}

std::unique_ptr<TelemetryReader> smi_csv_reader(const ReaderSetup& setup) {
    return std::make_unique<SmiCsvReader>(setup);
}

}  // namespace sluice
