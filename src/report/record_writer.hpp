// Streams records with the same keys as a JSON array, JSON Lines or CSV. Unknown is null, or an empty CSV cell.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/output.hpp"
#include "model/table.hpp"
#include "report/format.hpp"

namespace sluice {

using Datum = std::variant<std::monostate, bool, std::int64_t, double, std::string_view>;

// Borrows the value's text.
Datum datum_of(const Value& value);

void append_json(std::string& json, const Datum& datum);

class RecordWriter {
public:
    RecordWriter(Format format, std::vector<std::string> keys, Output& output);

    void add(std::span<const Datum> record);
    void finish();

private:
    void add_json(std::span<const Datum> record);
    void add_csv(std::span<const Datum> record);

    Format format_;
    std::vector<std::string> keys_;
    Output& output_;
    std::string line_;
    bool is_first_ = true;
};

}  // namespace sluice
