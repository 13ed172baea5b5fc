// Turns the cells of an allocation line into a Job, and those of a step line into a Step. No record allocates.
#pragma once

#include <string>

#include "accounting/allocation_cache.hpp"
#include "accounting/fields.hpp"
#include "accounting/scan.hpp"
#include "accounting/step.hpp"
#include "base/time_reader.hpp"
#include "model/job.hpp"

namespace sluice {

inline bool is_spreadsheet_delimiter(std::string_view delimiter) {
    return delimiter == "," || delimiter == ";" || delimiter == "\t";
}

// `Record` is Cells or LineCells.
class RecordParser {
public:
    explicit RecordParser(const ScanSource& source);
    RecordParser(const RecordParser&) = delete;
    RecordParser& operator=(const RecordParser&) = delete;

    // Each returns false for a bad record, and `problem` then says why.
    template <class Record>
    bool read_job(const Record& cells, const JobId& id, Job& job);
    // `step` must be new.
    template <class Record>
    bool read_step(const Record& cells, const JobId& id, Step& step);

    std::string problem(const Cells& cells) const;
    const DateEvidence& dates() const { return dates_; }

    // A spreadsheet takes step "7.0" for a number and saves it as "7", and a script may save job "7" as "7.0". The
    // record's other cells give either away.
    template <class Record>
    void restore_step_zero(const Record& cells, JobId& id) const;
    // True if nothing but an empty Partition made a step of the record. It is a job, unless its job stands above it.
    template <class Record>
    bool may_be_job(const Record& cells) const;

private:
    // Each reads one cell. An empty one is unknown; a bad one is remembered in `bad_field_`.
    Maybe checked(Field field, Maybe value, std::int64_t most);
    template <class Record>
    Maybe count(const Record& cells, Field field, std::int64_t most);
    Maybe any_count(std::string_view text, Field field, std::int64_t most);
    Maybe any_time(std::string_view text, Field field);
    template <class Record>
    Maybe duration_ms(const Record& cells, Field field);
    Maybe any_duration_ms(std::string_view text, Field field);
    template <class Record>
    Maybe time(const Record& cells, Field field);

    template <class Record>
    void read_times(const Record& cells, Job& job);
    template <class Record>
    bool read_allocation(const Record& cells, Allocation& allocation);
    template <class Record>
    void read_resources(const Record& cells, Job& job);
    template <class Record>
    Maybe cores_by_cpu_time(const Record& cells, const Job& job);
    template <class Record>
    Maybe time_limit_s(const Record& cells);
    template <class Record>
    Maybe requested_bytes(const Record& cells, const Job& job);
    template <class Record>
    Maybe cpu_ms(const Record& cells);
    template <class Record>
    Maybe elapsed_s(const Record& cells, Maybe start, Maybe end);
    template <class Record>
    void read_state(const Record& cells, Job& job);
    template <class Record>
    Maybe tasks_bytes(const Record& cells);
    template <class Record>
    void read_unsampled_time(const Record& cells, Step& step);

    const Layout& layout_;
    FieldSet fields_;
    DateEvidence dates_;
    TimeReader times_;
    bool reads_all_times_;
    AllocationCache allocations_;
    Field bad_field_ = Field::unused;
    Maybe exceeded_limit_;  // if that is all that is wrong with it
};

}  // namespace sluice
