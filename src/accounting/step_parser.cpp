// The part of RecordParser that reads a step's line.
#include <algorithm>

#include "accounting/cell_readers.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

template <class Record>
[[gnu::always_inline]] inline bool read_step_use(const Record& cells, StepUse& use) {
    if (Record::are_in_block && read_usual_step_use(cells[Field::tres_usage_in_tot], use)) return true;
    const auto parsed = parse_step_use(cells[Field::tres_usage_in_tot]);
    use = parsed.value_or(StepUse{});
    return parsed.has_value();
}

// sacct fills these only on a step's line.
template <class Record>
bool has_step_figure(const Record& cells) {
    return !cells[Field::ntasks].empty() || !cells[Field::max_rss].empty() || !cells[Field::tres_usage_in_tot].empty();
}

}  // namespace

// MaxRSS is of one task, so this is the most that the step's tasks can have used together.
template <class Record>
Maybe RecordParser::tasks_bytes(const Record& cells) {
    const std::string_view text = cells[Field::max_rss];
    const std::int64_t tasks = count(cells, Field::ntasks, max_count).value_or(1);
    // "16?" is what some versions print for a step that was never sampled.
    if (text.ends_with('?')) return std::nullopt;
    const Maybe bytes = value_in(cells, Field::max_rss, usual_size_bytes, [&](auto size) {
        return checked(Field::max_rss, parse_size_bytes(size, 1), max_figure);
    });
    return bytes ? Maybe{capped_figure(Wide{*bytes} * std::max<std::int64_t>(1, tasks))} : std::nullopt;
}

template <class Record>
void RecordParser::read_unsampled_time(const Record& cells, Step& step) {
    constexpr std::int64_t usual_period_s = 30;
    // Without these columns no step shows a sample.
    if (!fields_.has(Field::tres_usage_in_tot) && !fields_.has(Field::max_rss)) return;
    step.is_extern = contains(cells[fields_.has(Field::job_id) ? Field::job_id : Field::job_id_raw], ".ext");
    if (step.is_extern) return;
    step.elapsed_s = elapsed_s(cells, time(cells, Field::start), time(cells, Field::end)).value_or(usual_period_s);
}

template <class Record>
bool RecordParser::read_step(const Record& cells, const JobId& id, Step& step) {
    bad_field_ = read_step_use(cells, step.use) ? Field::unused : Field::tres_usage_in_tot;
    if (bad_field_ != Field::unused) {
        exceeded_limit_.reset();
        return false;
    }
    if (!step.use.memory_bytes && !cells[Field::max_rss].empty()) {
        step.use.memory_bytes = tasks_bytes(cells);
        step.has_uncounted_tasks = id.step_number && step.use.memory_bytes > 0 && cells[Field::ntasks].empty();
    }
    if (bad_field_ != Field::unused) return false;

    // A fault in any other cell only leaves its figure unknown.
    if (reads_all_times_) [[unlikely]] {
        for (const Field field : {Field::submit, Field::start, Field::end}) time(cells, field);
    }
    step.number = id.step_number;
    step.total_cpu_ms = duration_ms(cells, Field::total_cpu);
    step.is_open = equal_ignoring_case(cells[Field::state], "RUNNING");
    if (!step.use.is_sampled()) read_unsampled_time(cells, step);
    if (Allocation allocation; step.used_gpus() && read_allocation(cells, allocation)) step.gpus = allocation.gpus;
    return true;
}

template <class Record>
void RecordParser::restore_step_zero(const Record& cells, JobId& id) const {
    if (id.kind != JobId::Kind::plain) return;
    // sacct leaves User and Partition empty on a step's line.
    if (!cells[Field::user].empty()) {
        const auto is_real = [&](Field field) { return cells[field].ends_with(".0"); };
        if (id.step_number == 0 && !has_step_figure(cells) &&
            (is_real(Field::ncpus) || is_real(Field::alloc_cpus) || is_real(Field::elapsed_raw))) {
            id.is_step = false;
            id.step_number.reset();
        }
    } else if (!id.is_step && (fields_.has(Field::partition) ? cells[Field::partition].empty()
                                                             : fields_.has(Field::user) && has_step_figure(cells))) {
        id.is_step = true;
        id.step_number = 0;
    }
}

template <class Record>
bool RecordParser::may_be_job(const Record& cells) const {
    return !fields_.has(Field::user) && !has_step_figure(cells) && !contains(cells[Field::job_id], ".") &&
           !contains(cells[Field::job_id_raw], ".");
}

template bool RecordParser::read_step(const Cells&, const JobId&, Step&);
template bool RecordParser::read_step(const LineCells&, const JobId&, Step&);
template void RecordParser::restore_step_zero(const Cells&, JobId&) const;
template void RecordParser::restore_step_zero(const LineCells&, JobId&) const;

template bool RecordParser::may_be_job(const Cells&) const;
template bool RecordParser::may_be_job(const LineCells&) const;

}  // namespace sluice
