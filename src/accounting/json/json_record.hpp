// One job or step of Slurm's JSON, in any schema from dbv0.0.37 on, spelled as the cells that `sacct -P` would print.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "accounting/fields.hpp"
#include "base/numbers.hpp"

namespace sluice {

struct JsonStep {
    std::uint64_t offset = 0;
    std::string problem;  // empty if the rest is good
    std::string name;     // "batch" or "0"
    std::string state;
    std::string alloc_tres;
    std::string usage;
    Wide cpu_us = 0;
};

// Each call takes the text of one value, and may change it.
class JsonRecords {
public:
    JsonRecords();
    JsonRecords(const JsonRecords&) = delete;
    JsonRecords& operator=(const JsonRecords&) = delete;
    ~JsonRecords();

    // Gives the problem, if there is one. The cells last until the next call.
    std::string read_job(std::string& text, Wide steps_cpu_us, Cells& cells);
    void read_step(std::string& text, JsonStep& step);
    // What a document's `errors` say, unless it is only that nothing was found.
    std::string read_errors(std::string& text);

private:
    struct Parser;
    std::unique_ptr<Parser> parser_;
    std::array<std::string, field_count> spelled_;
};

}  // namespace sluice
