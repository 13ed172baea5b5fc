#include "report/record_writer.hpp"

#include <fmt/format.h>

#include <iterator>

#include "base/csv.hpp"
#include "base/text.hpp"
#include "report/json_text.hpp"

namespace sluice {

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

RecordWriter::RecordWriter(Format format, std::vector<std::string> keys, Output& output)
    : format_{format}, keys_{std::move(keys)}, output_{output} {
    if (format_ == Format::csv) output_.write(join(keys_, ",") + "\n");
    if (format_ == Format::json) output_.write("[");
}

void RecordWriter::add_json(std::span<const Datum> record) {
    if (format_ == Format::json) line_ += is_first_ ? "\n" : ",\n";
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
}

void RecordWriter::add(std::span<const Datum> record) {
    line_.clear();
    if (format_ == Format::csv) {
        add_csv(record);
    } else {
        add_json(record);
    }
    is_first_ = false;
    output_.write(line_);
}

void RecordWriter::finish() {
    if (format_ == Format::json) output_.write(is_first_ ? "]\n" : "\n]\n");
}

}  // namespace sluice
