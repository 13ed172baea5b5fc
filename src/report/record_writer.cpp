#include "report/record_writer.hpp"

#include <fmt/format.h>

#include <iterator>

#include "base/csv.hpp"
#include "base/text.hpp"
#include "report/html.hpp"
#include "report/json_text.hpp"

namespace sluice {
namespace {

// A browser is slow with more.
constexpr std::int64_t most_html_rows = 4000;

}  // namespace

Datum datum_of(const Value& value) {
    if (const auto* text = std::get_if<std::string>(&value)) return std::string_view{*text};
    if (const auto* integer = std::get_if<std::int64_t>(&value)) return *integer;
    if (const auto* real = std::get_if<double>(&value)) return *real;
    if (const auto* flag = std::get_if<bool>(&value)) return *flag;
    return {};
}

void append_json(std::string& json, const Datum& datum) {
    if (const auto* text = std::get_if<std::string_view>(&datum)) {
        append_json_string(json, *text);
    } else if (const auto* integer = std::get_if<std::int64_t>(&datum)) {
        json += fmt::format_int{*integer}.c_str();
    } else if (const auto* real = std::get_if<double>(&datum)) {
        fmt::format_to(std::back_inserter(json), "{}", *real);
    } else if (const auto* flag = std::get_if<bool>(&datum)) {
        json += *flag ? "true" : "false";
    } else {
        json += "null";
    }
}

std::string json_of(const Datum& datum) {
    std::string json;
    append_json(json, datum);
    return json;
}

RecordWriter::RecordWriter(Format format, std::vector<std::string> keys, Output& output)
    : format_{format}, keys_{std::move(keys)}, output_{output} {
    if (format_ == Format::csv) output_.write(join(keys_, ",") + "\n");
    if (format_ == Format::json) output_.write("[");
    if (format_ == Format::html) output_.write(html_page_start("sluice") + html_table_start(keys_));
}

void RecordWriter::add_json(std::span<const Datum> record) {
    if (format_ == Format::json) line_ += records_ == 0 ? "\n" : ",\n";
    for (std::size_t i = 0; i < record.size(); ++i) {
        line_.append(i == 0 ? "{\"" : ",\"").append(keys_[i]).append("\":");
        append_json(line_, record[i]);
    }
    line_ += format_ == Format::json ? "}" : "}\n";
}

void RecordWriter::add_csv(std::span<const Datum> record) {
    for (std::size_t i = 0; i < record.size(); ++i) {
        if (i > 0) line_ += ',';
        if (const auto* text = std::get_if<std::string_view>(&record[i])) {
            // A spreadsheet would run a job name such as "=1+1" as a formula.
            const bool is_formula = !text->empty() && contains("=+-@\t\r", text->substr(0, 1));
            append_csv_cell(line_, is_formula ? std::string{"'"}.append(*text) : *text);
        } else if (record[i].index() != 0) {
            append_json(line_, record[i]);
        }
    }
    line_ += '\n';
    if (!is_utf8(line_)) line_ = valid_utf8(line_);
}

void RecordWriter::add_html(std::span<const Datum> record) {
    line_ += "<tr>";
    for (const Datum& datum : record) {
        const auto* text = std::get_if<std::string_view>(&datum);
        const std::string value = text || datum.index() == 0 ? "" : json_of(datum);
        line_ += html_cell(text ? *text : value, std::holds_alternative<bool>(datum) ? "" : value);
    }
    line_ += '\n';
}

void RecordWriter::add(std::span<const Datum> record) {
    line_.clear();
    if (format_ == Format::csv) {
        add_csv(record);
    } else if (format_ == Format::html) {
        if (records_ < most_html_rows) add_html(record);
    } else {
        add_json(record);
    }
    ++records_;
    output_.write(line_);
}

void RecordWriter::finish() {
    if (format_ == Format::json) output_.write(records_ == 0 ? "]\n" : "\n]\n");
    if (format_ != Format::html) return;
    output_.write(html_table_end);
    if (records_ > most_html_rows)
        output_.write(fmt::format("<p>The first {} of {} rows. <code>--format csv</code> gives all.</p>\n",
                                  most_html_rows, records_));
    output_.write(html_page_end());
}

}  // namespace sluice
