// Makes jobs of records that a reader has cut into sacct's cells: each allocation, and then its steps. It alone decides
// whose a step is.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "accounting/record_parser.hpp"
#include "accounting/scan.hpp"
#include "accounting/usual_values.hpp"

namespace sluice {

// sacct's names of steps have no capital and no j.
inline bool may_hold_column_name(std::string_view step_id) {
    return step_id.find_first_of("ABCDEFGHIJKLMNOPQRSTUVWXYZj") != std::string_view::npos;
}

inline bool is_figure_of_use(Field field) {
    return field == Field::max_rss || field == Field::tres_usage_in_tot || field == Field::total_cpu ||
           field == Field::user_cpu || field == Field::system_cpu;
}

class JobAssembler {
public:
    JobAssembler(const ScanSource& source, TakeJob take);

    // False if the record was rejected. The cells need not outlast the call.
    bool add(const Cells& cells, std::uint64_t offset);

    // For a record that could not be cut. If `id_text` may begin a step of the open job, that job's steps are short.
    void reject(std::uint64_t offset, std::string_view reason, std::string_view id_text = {});
    void note_incomplete(std::uint64_t offset, std::string_view reason);
    // The figures that the open job has from its steps become unknown.
    void lose_step() { job_.accounted.step_lost = true; }
    // The record at `offset` ends the file without a newline, and its last value is of the column `last`.
    void doubt_last_value(std::uint64_t offset, Field last);

    Field id_field() const { return id_field_; }
    std::int64_t rejected_count() const { return result_.rejected.count(); }
    ScanResult finish(std::uint64_t other_header_offset = end_of_file);

    // The parts of `add`, for a reader that has more to try before it rejects a record.
    template <class Record>
    std::optional<JobId> id_in(const Record& cells) const;
    // False, with nothing counted, for a bad record. A job's text stays in LineCells' block until `keep_text`.
    template <class Record>
    bool try_add(const Record& cells, const JobId& id, std::uint64_t offset) {
        return id.is_step ? try_add_step(cells, id, offset) : try_add_job(cells, id, offset);
    }
    // Takes back the record that was added last, which turned out to be the start of these cells.
    void take_back(const Cells& cells, const JobId& id);
    // Why `try_add` fails on these cells, if it does.
    std::optional<std::string> problem(const Cells& cells, const JobId& id);
    void keep_text();
    void finish_job() {
        if (!std::exchange(has_job_, false)) return;
        ++result_.jobs;
        take_(job_);
    }

    // Null between jobs.
    Job* open_job() { return has_job_ ? &job_ : nullptr; }
    bool is_step_of_open_job(const JobId& id) const { return id.is_step && has_job_ && job_.id.same_job(id); }

private:
    template <class Record>
    bool is_job_after_all(const Record& cells, const JobId& id) const {
        return may_be_from_spreadsheet_ && id.is_step && !belongs_to_job(cells, id) && parser_.may_be_job(cells);
    }
    template <class Record>
    [[gnu::noinline]] bool try_add_as_job(const Record& cells, JobId id, std::uint64_t offset) {
        id.is_step = false;
        id.step_number.reset();
        return try_add_job(cells, id, offset);
    }
    template <class Record>
    bool try_add_job(const Record& cells, const JobId& id, std::uint64_t offset);
    template <class Record>
    bool try_add_step(const Record& cells, const JobId& id, std::uint64_t offset);
    template <class Record>
    bool belongs_to_job(const Record& cells, const JobId& id) const;

    const std::string& file_;
    TakeJob take_;
    RecordParser parser_;
    Field id_field_;
    bool may_be_from_spreadsheet_;
    ScanResult result_;
    bool has_job_ = false;
    Job job_;
    Accounted before_last_step_;
    // The job's text moves from one to the other, since it may be kept more than once.
    std::array<std::string, 2> job_text_;
    std::size_t job_text_turn_ = 0;
};

template <class Record>
[[gnu::always_inline]] inline std::optional<JobId> JobAssembler::id_in(const Record& cells) const {
    std::optional<JobId> id{std::in_place};
    if (!Record::are_in_block || !read_usual_job_id(cells[id_field_], *id)) {
        id = parse_job_id(cells[id_field_]);
        // A header may have run into it, as in 7.baJobID, and such a line needs a closer look.
        if (Record::are_in_block && id && id->is_step && may_hold_column_name(cells[id_field_])) id.reset();
    }
    if (may_be_from_spreadsheet_ && id) parser_.restore_step_zero(cells, *id);
    return id;
}

template <class Record>
[[gnu::always_inline]] inline bool JobAssembler::try_add_job(const Record& cells, const JobId& id,
                                                             std::uint64_t offset) {
    finish_job();
    has_job_ = parser_.read_job(cells, id, job_);
    job_.offset = offset;
    job_.text_lasts = true;
    if (!Record::are_in_block) keep_text();
    return has_job_;
}

template <class Record>
[[gnu::always_inline]] inline bool JobAssembler::belongs_to_job(const Record& cells, const JobId& id) const {
    const std::string_view cluster = cells[Field::cluster];
    return is_step_of_open_job(id) && (cluster.empty() || cluster == job_.cluster);
}

template <class Record>
[[gnu::always_inline]] inline bool JobAssembler::try_add_step(const Record& cells, const JobId& id,
                                                              std::uint64_t offset) {
    before_last_step_ = job_.accounted;
    if (!belongs_to_job(cells, id)) {
        if (is_job_after_all(cells, id)) return try_add_as_job(cells, id, offset);
        ++result_.stray_steps;
        return true;
    }
    Step step;
    if (!parser_.read_step(cells, id, step)) return false;
    add_step(step, job_.gpus, job_.accounted);
    return true;
}

}  // namespace sluice
