// The part of RecordParser that reads the cells which the quick readers decline, and says what is wrong with a bad one.
#include <fmt/format.h>

#include <algorithm>
#include "accounting/cell_readers.hpp"
#include "accounting/saved_count.hpp"
#include "base/grouped_number.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

std::string_view expectation_for(Content content) {
    switch (content) {
        case Content::job_id: return "a job id";
        case Content::count: return "a whole number";
        case Content::time: return "a time such as 2026-03-10T12:00:00, or epoch seconds";
        case Content::duration: return "a duration such as 1-02:03:04";
        case Content::limit: return "a time limit";
        case Content::size: return "a size such as 500M";
        case Content::state: return "a job state";
        default: return "a list such as cpu=2,mem=8G";
    }
}

// Empty unless the value looks like a spreadsheet's doing.
std::string_view spreadsheet_cause(Content content, std::string_view text) {
    if (text.empty() || !is_digit(text[0])) return "";
    if (contains(text, "E+") || contains(text, "e+"))
        return "whose last digits may have been rounded away; save the column as plain digits";
    const bool is_number = text.find_first_not_of("0123456789.,") == std::string_view::npos;
    if (content == Content::time) {
        const bool is_days = is_number && text.substr(0, text.find_first_of(".,")).size() == 5;
        return is_days ? "which looks like a spreadsheet's count of days; save the column as dates with times" : "";
    }
    if (content == Content::duration || (content == Content::limit && contains(text, ":"))) {
        const bool has_two_parts =
            std::ranges::count(text, ':') == 1 && text.find_first_not_of("0123456789:") == std::string_view::npos;
        return has_two_parts
                   ? "which may be hours and minutes or minutes and seconds; save the column as hours:minutes:seconds"
                   : "";
    }
    return is_number && may_be_grouped(text)
               ? "in which the separator may mark thousands or decimals; save the column as plain digits"
               : "";
}

}  // namespace

RecordParser::RecordParser(const ScanSource& source)
    : layout_{source.layout},
      fields_{layout_.fields()},
      times_{source.zone, layout_.date_order, source.dates ? source.dates : &dates_},
      reads_all_times_{source.dates != nullptr} {}

[[gnu::noinline]] Maybe RecordParser::any_count(std::string_view text, Field field, std::int64_t most) {
    const Maybe value = parse_count(text);
    return checked(field, value ? value : parse_saved_count(text, layout_.delimiter), most);
}

[[gnu::noinline]] Maybe RecordParser::any_duration_ms(std::string_view text, Field field) {
    return checked(field, parse_duration_ms(text), max_figure);
}

[[gnu::noinline]] Maybe RecordParser::any_time(std::string_view text, Field field) {
    if (const Maybe epoch = times_.seconds(text)) return *epoch == 0 ? std::nullopt : epoch;
    if (equal_ignoring_case(text, "Unknown") || equal_ignoring_case(text, "None")) return std::nullopt;
    return checked(field, std::nullopt, 0);
}

std::string RecordParser::problem(const Cells& cells) const {
    const std::vector<FieldSpec> specs = layout_.specs();
    const auto column = std::ranges::find(specs, bad_field_, &FieldSpec::field);
    const FieldSpec& spec = column != specs.end() ? *column : *find_field(name_of(bad_field_));
    const std::string value = fmt::format("{} is {}", spec.name, excerpt(cells[bad_field_]));
    if (exceeded_limit_ && spec.content == Content::count)
        return fmt::format("{}, over the limit of {}", value, *exceeded_limit_);
    if (exceeded_limit_ == max_elapsed_s)
        return fmt::format("{}, so the job lasted over the limit of {} seconds", value, max_elapsed_s);
    const std::string_view cause = spreadsheet_cause(spec.content, cells[bad_field_]);
    return cause.empty() ? fmt::format("{}, not {}", value, expectation_for(spec.content))
                         : fmt::format("{}, {}", value, cause);
}

}  // namespace sluice
