#include "telemetry/nvidia_smi/smi_row.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "telemetry/unread_forms.hpp"

namespace sluice::smi {
namespace {

void add_figure(RowPattern& pattern, Meaning meaning, std::string_view text) {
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

std::string_view what_belongs_in(Meaning meaning, std::string_view text) {
    switch (meaning) {
        case stamp: return "it needs a date and a time, such as 2026-03-10 12:00:00, or seconds since 1970";
        case number: return "it must be the GPU's number, such as 0";
        case uuid:
        case bus_id: return "add index to the query, so that each row names its GPU";
        case utilization: return "it must be a percentage from 0 to 100";
        default:
            return may_be_grouped(text) ? "its separator could mark thousands or decimals, so save the numbers "
                                          "without a thousands separator"
                                        : "it must be a GPU's memory in MiB";
    }
}

bool may_be_percentage(std::string_view text) {
    const Maybe ppm = take_scaled(text, percent_ppm);
    return ppm && *ppm <= full_ppm && (text.empty() || trim(text) == "%");
}

}  // namespace

void CsvRow::add_to(RowPattern& pattern, char delimiter) const {
    for (std::size_t place = 0; place < cells_.size(); ++place) {
        const std::string_view whole = cells_[place];
        const std::string_view text = bare(whole);
        if (place > 0) pattern.add_text({&delimiter, 1});
        if (!is_figure(text)) {
            pattern.add_text(whole);
            continue;
        }
        pattern.add_text({whole.data(), text.data()});
        add_figure(pattern, columns_.meaning_at(place), text);
        pattern.add_text({text.data() + text.size(), whole.data() + whole.size()});
    }
}

std::string CsvRow::fault_in(Meaning meaning) const {
    if (meaning == stamp && columns_.has(calendar_day)) {
        return fmt::format("date and time cannot be {} and {}; write them as 2026-03-10 and 12:00:00",
                           excerpt(cell(calendar_day)), excerpt(cell(stamp)));
    }
    return fmt::format("{} cannot be {}; {}", label_of(meaning), excerpt(cell(meaning)),
                       what_belongs_in(meaning, cell(meaning)));
}

std::string CsvRow::fault_in_length(std::string_view line, std::string_view source) const {
    if (std::ranges::count(line, '"') % 2 == 1)
        return fmt::format("a quote is not closed in {}; keep each row on one line", excerpt(line));
    const std::string found = count_of(std::ssize(cells_), "field");
    if (source.empty()) return fmt::format("{} where the header has {}, in {}", found, columns_.count(), excerpt(line));
    return fmt::format("{} where {} names {}, in {}; it must name every column, in order", found, source,
                       columns_.count(), excerpt(line));
}

std::string CsvRow::advice_for_unknown_columns() const {
    std::optional<std::size_t> likely;
    std::vector<std::string> fields;
    for (std::size_t place = 0; place < cells_.size(); ++place) {
        const bool is_likely =
            !likely && columns_.meaning_at(place) == meanings && may_be_percentage(bare(cells_[place]));
        if (is_likely) likely = place;
        const std::string name = is_likely ? "utilization.gpu" : folded(columns_.name_at(place));
        fields.push_back(name.empty() ? "other" : name);
    }
    if (!likely) return std::string{nvidia_remedy};
    return fmt::format(
        "if {} is the GPU's utilization in percent, rename it to utilization.gpu in the header, or put "
        "\"telemetry-fields: {}\" in the configuration",
        excerpt(bare(columns_.name_at(*likely))), join(fields, ","));
}

std::string fault_in_fields(const std::vector<std::string>& fields, std::string_view source, std::size_t columns) {
    if (fields.size() != columns) {
        return fmt::format(
            "its header names no known measure, and has {} columns where {} names {}; it must name every column, in "
            "order",
            columns, source, fields.size());
    }
    const std::vector<std::string> measures{"utilization.gpu", "memory.used", "power.draw"};
    std::string hint;
    for (const std::string& field : fields) {
        if (hint.empty()) hint = suggestion(field, measures);
    }
    return fmt::format("{} names no known measure{}", source,
                       hint.empty() ? "; use nvidia-smi's names, such as " + join(measures, ", ") : hint);
}

}  // namespace sluice::smi
