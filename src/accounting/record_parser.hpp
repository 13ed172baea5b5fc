// Turns the cells of an allocation line into a Job, and adds those of its step lines. It allocates nothing.
#pragma once

#include <string>

#include "accounting/fields.hpp"
#include "base/time_reader.hpp"
#include "model/job.hpp"

namespace sluice {

inline bool is_spreadsheet_delimiter(std::string_view delimiter) {
    return delimiter == "," || delimiter == ";" || delimiter == "\t";
}

// After `add_step`, so that a gap in the steps' numbers shows.
inline void count_step_number(const JobId& step, Job& job) {
    job.accounted.numbered_steps += step.step_number ? 1 : 0;
    keep_max(job.accounted.last_step_number, step.step_number);
}

class RecordParser {
public:
    RecordParser(FieldSet fields, const Zone& zone) : fields_{fields}, times_{zone} {}

    // Each returns false for a bad record, and `problem` then says why.
    bool read_job(const Cells& cells, const JobId& id, Job& job);
    bool add_step(const Cells& cells, Job& job);

    std::string problem(const Cells& cells) const;

    // A spreadsheet takes step "7.0" for a number and saves it as "7". The record's other cells give it away.
    void restore_step_zero(const Cells& cells, JobId& id) const;

private:
    // Each reads one cell. An empty one is unknown; a bad one is remembered in `bad_field_`.
    Maybe checked(Field field, Maybe value, std::int64_t most);
    Maybe count(const Cells& cells, Field field, std::int64_t most);
    Maybe any_count(std::string_view text, Field field, std::int64_t most);
    Maybe any_time(std::string_view text, Field field);
    Maybe duration_ms(const Cells& cells, Field field);
    Maybe time(const Cells& cells, Field field);

    void read_times(const Cells& cells, Job& job);
    void read_resources(const Cells& cells, Job& job);
    Maybe time_limit_s(const Cells& cells);
    Maybe requested_bytes(const Cells& cells, const Job& job);
    Maybe cpu_ms(const Cells& cells);
    std::int64_t unsampled_seconds(const Cells& cells);

    FieldSet fields_;
    TimeReader times_;
    Field bad_field_ = Field::unused;
};

}  // namespace sluice
