// The JSON inside a Jobstats summary. A reader for the exact form that Jobstats writes takes nearly all of them;
// whatever it declines, valid or not, goes to simdjson.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "model/readings.hpp"

namespace sluice {

// Bytes that may be read after the text. The first must be NUL.
constexpr std::size_t json_padding_bytes = 64;

class SummaryJson {
public:
    SummaryJson();
    ~SummaryJson();

    // Each gives null if it cannot read the text. The result lasts as long as the text, and until the next call.
    const Summary* read_usual(std::string_view json);
    const Summary* read_any(std::string_view json);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace sluice
