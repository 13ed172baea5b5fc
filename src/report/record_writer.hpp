// Streams records with the same keys as a JSON array, JSON Lines, CSV or a page. Unknown is null, or an empty cell.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/numbers.hpp"
#include "base/output.hpp"
#include "model/table.hpp"
#include "report/format.hpp"

namespace sluice {

using Datum = std::variant<std::monostate, bool, std::int64_t, double, std::string_view>;

// Borrows the value's text.
Datum datum_of(const Value& value);

inline Datum text_or_null(std::string_view text) {
    return text.empty() ? Datum{} : Datum{text};
}

inline Datum number_or_null(Maybe number) {
    return number ? Datum{*number} : Datum{};
}

void append_json(std::string& json, const Datum& datum);
std::string json_of(const Datum& datum);

// `to_json` gives the JSON of one item.
template <class Items, class ToJson>
std::string json_array(const Items& items, ToJson to_json) {
    std::string json;
    for (const auto& item : items) json.append(json.empty() ? "" : ",").append(to_json(item));
    return "[" + json + "]";
}

class RecordWriter {
public:
    RecordWriter(Format format, std::vector<std::string> keys, Output& output);

    void add(std::span<const Datum> record);
    void finish();

private:
    void add_json(std::span<const Datum> record);
    void add_csv(std::span<const Datum> record);

    void add_html(std::span<const Datum> record);

    Format format_;
    std::vector<std::string> keys_;
    Output& output_;
    std::string line_;
    std::int64_t records_ = 0;
};

}  // namespace sluice
