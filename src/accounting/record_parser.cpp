#include "accounting/record_parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "accounting/usual_values.hpp"
#include "base/swar.hpp"
#include "model/quantities.hpp"
#include "model/tres.hpp"

namespace sluice {
namespace {

// Most jobs end so.
constexpr State completed_state{"COMPLETED", Phase::ended};

bool is_word(std::string_view text, std::string_view word) {
    return equal_ignoring_case(text, word);
}

template <class Record>
[[gnu::always_inline]] inline bool read_step_use(const Record& cells, StepUse& use) {
    if (Record::are_in_block && read_usual_step_use(cells[Field::tres_usage_in_tot], use)) return true;
    const auto parsed = parse_step_use(cells[Field::tres_usage_in_tot]);
    use = parsed.value_or(StepUse{});
    return parsed.has_value();
}

// By `quick` if it may be used and knows the spelling, and otherwise by `general`.
template <class Record, class Quick, class General>
[[gnu::always_inline]] inline Maybe value_in(const Record& cells, Field field, Quick quick, General general) {
    const std::string_view text = cells[field];
    if (text.empty()) return std::nullopt;
    const Maybe value = Record::are_in_block ? quick(text) : Maybe{};
    return value ? value : general(text);
}

// "code:signal". A spreadsheet may have made a time of day of it, and anything else is unknown.
[[gnu::always_inline]] inline void read_exit(std::string_view text, Job& job) {
    constexpr std::int64_t most = 255;
    job.exit_code = take_digits(text);
    job.exit_signal.reset();
    if (text.starts_with(':')) {
        text.remove_prefix(1);
        job.exit_signal = take_digits(text);
    }
    if ((!text.empty() && text != ":00") || job.exit_code > most || job.exit_signal > most)
        job.exit_code = job.exit_signal = std::nullopt;
}

std::string_view expectation_for(Field field) {
    switch (find_field(name_of(field))->content) {
        case Content::job_id: return "a job id";
        case Content::count: return "a whole number within sluice's limits";
        case Content::time: return "a time such as 2026-03-10T12:00:00, or epoch seconds";
        case Content::duration: return "a duration such as 1-02:03:04";
        case Content::limit: return "a time limit";
        case Content::size: return "a size such as 500M";
        case Content::state: return "a job state";
        default: return "a list such as cpu=2,mem=8G";
    }
}

}  // namespace

Maybe RecordParser::checked(Field field, Maybe value, std::int64_t most) {
    if (value && *value <= most) return value;
    bad_field_ = std::min(bad_field_, field);
    return std::nullopt;
}

template <class Record>
[[gnu::always_inline]] inline Maybe RecordParser::count(const Record& cells, Field field, std::int64_t most) {
    const std::string_view text = cells[field];
    if (text.empty()) return std::nullopt;
    if (Record::are_in_block) {
        const DigitRun digits{text.data()};
        if (digits.length() == text.size() && digits.value() <= most) return digits.value();
    }
    return any_count(text, field, most);
}

[[gnu::noinline]] Maybe RecordParser::any_count(std::string_view text, Field field, std::int64_t most) {
    return checked(field, parse_count(text), most);
}

template <class Record>
[[gnu::always_inline]] inline Maybe RecordParser::duration_ms(const Record& cells, Field field) {
    return value_in(cells, field, usual_duration_ms, [&](auto text) { return any_duration_ms(text, field); });
}

[[gnu::noinline]] Maybe RecordParser::any_duration_ms(std::string_view text, Field field) {
    return checked(field, parse_duration_ms(text), max_figure);
}

template <class Record>
[[gnu::always_inline]] inline Maybe RecordParser::time(const Record& cells, Field field) {
    const std::string_view text = cells[field];
    if (const Maybe epoch = times_.usual_seconds(text); epoch > 0) return epoch;
    return text.empty() ? Maybe{} : any_time(text, field);
}

[[gnu::noinline]] Maybe RecordParser::any_time(std::string_view text, Field field) {
    if (const Maybe epoch = times_.seconds(text)) return *epoch == 0 ? std::nullopt : epoch;
    if (is_word(text, "Unknown") || is_word(text, "None")) return std::nullopt;
    return checked(field, std::nullopt, 0);
}

template <class Record>
[[gnu::always_inline]] inline Maybe RecordParser::time_limit_s(const Record& cells) {
    const Field field = cells[Field::time_limit_raw].empty() ? Field::time_limit : Field::time_limit_raw;
    const std::string_view text = cells[field];
    if (text.empty()) return std::nullopt;
    if (!is_digit(text[0]) &&
        (is_word(text, "UNLIMITED") || is_word(text, "Partition_Limit") || is_word(text, "INVALID")))
        return std::nullopt;
    if (field == Field::time_limit) {
        const Maybe ms = duration_ms(cells, field);
        return ms ? Maybe{*ms / 1000} : std::nullopt;
    }
    const Maybe minutes = count(cells, field, std::numeric_limits<std::uint32_t>::max());
    return minutes ? Maybe{*minutes * 60} : std::nullopt;
}

template <class Record>
Maybe RecordParser::requested_bytes(const Record& cells, const Job& job) {
    std::string_view text = cells[Field::req_mem];
    if (text.empty() || text.ends_with('?')) return std::nullopt;
    const char per = to_lower(text.back());
    if (per == 'n' || per == 'c') text.remove_suffix(1);
    Maybe bytes = checked(Field::req_mem, parse_size_bytes(text, mebibyte), max_figure);
    Maybe times = per == 'n' ? job.nodes : per == 'c' ? job.cores : 1;
    // Old versions printed the flag bit for "per CPU" as part of the number.
    constexpr std::int64_t per_cpu_flag = (std::int64_t{1} << 31) * mebibyte;
    if (per == 'n' && bytes >= per_cpu_flag) {
        bytes = *bytes - per_cpu_flag;
        times = job.cores;
    }
    return bytes && times ? Maybe{capped_figure(Wide{*bytes} * *times)} : std::nullopt;
}

template <class Record>
[[gnu::always_inline]] inline Maybe RecordParser::cpu_ms(const Record& cells) {
    if (!cells[Field::total_cpu].empty()) return duration_ms(cells, Field::total_cpu);
    const Maybe user = duration_ms(cells, Field::user_cpu);
    const Maybe system = duration_ms(cells, Field::system_cpu);
    return user && system ? Maybe{*user + *system} : std::nullopt;
}

template <class Record>
[[gnu::always_inline]] inline Maybe RecordParser::elapsed_s(const Record& cells, Maybe start, Maybe end) {
    if (const Maybe seconds = count(cells, Field::elapsed_raw, max_elapsed_s)) return seconds;
    if (const Maybe ms = duration_ms(cells, Field::elapsed)) return checked(Field::elapsed, *ms / 1000, max_elapsed_s);
    if (!start || !end) return std::nullopt;
    const std::int64_t suspended_s = duration_ms(cells, Field::suspended).value_or(0) / 1000;
    return checked(Field::end, std::max<std::int64_t>(0, *end - *start - suspended_s), max_elapsed_s);
}

template <class Record>
[[gnu::always_inline]] inline void RecordParser::read_times(const Record& cells, Job& job) {
    job.submit = time(cells, Field::submit);
    job.eligible = time(cells, Field::eligible);
    job.start = time(cells, Field::start);
    job.end = time(cells, Field::end);
    job.never_eligible = !job.eligible && !cells[Field::eligible].empty();
    job.time_limit_s = time_limit_s(cells);
    job.elapsed_s = elapsed_s(cells, job.start, job.end);
}

template <class Record>
[[gnu::always_inline]] inline bool RecordParser::read_allocation(const Record& cells, Allocation& allocation) {
    const std::string_view tres = cells[Field::alloc_tres];
    if (const Allocation* known = allocations_.find(tres)) {
        allocation = *known;
        return true;
    }
    if (!Record::are_in_block || !read_usual_allocation(tres, allocation)) {
        const auto parsed = parse_allocation(tres);
        allocation = parsed.value_or(Allocation{});
        if (!parsed) return false;
    }
    allocations_.keep(tres, allocation);
    return true;
}

template <class Record>
[[gnu::always_inline]] inline void RecordParser::read_resources(const Record& cells, Job& job) {
    Allocation allocation;
    if (!read_allocation(cells, allocation)) checked(Field::alloc_tres, std::nullopt, 0);

    // sacct rounds counts from 1024 on ("1.07K"), except in the TRES list.
    const auto exact = [&](Field field, Maybe from_tres) {
        const Maybe value = count(cells, field, max_count);
        return from_tres && (!value || !is_digit(cells[field].back())) ? from_tres : value;
    };
    job.cores = exact(cells[Field::alloc_cpus].empty() ? Field::ncpus : Field::alloc_cpus, allocation.cores);
    job.requested_cores = value_in(cells, Field::req_cpus, usual_number, parse_count);
    // For a job that was given nothing, newer versions of sacct print 0 where older ones print the request.
    if (job.cores == 0 && job.requested_cores && cells[Field::alloc_tres].empty()) job.cores = job.requested_cores;
    job.nodes = exact(Field::nnodes, allocation.nodes);
    job.gpus = allocation.gpus;
    if (job.gpus.value_or(0) == 0 && fields_.has(Field::alloc_gres)) job.gpus = gpus_in_gres(cells[Field::alloc_gres]);
    job.has_mig_slice = allocation.has_mig_slice;
    job.has_gpu_share = allocation.has_gpu_share;

    // 0 stands for all of a node's memory, however much that is.
    job.memory_bytes = allocation.memory_bytes > 0 ? allocation.memory_bytes : requested_bytes(cells, job);
    if (job.memory_bytes == 0) job.memory_bytes.reset();
}

template <class Record>
[[gnu::always_inline]] inline void RecordParser::read_state(const Record& cells, Job& job) {
    const std::string_view text = cells[Field::state];
    job.seen_until.reset();
    if (text == completed_state.name) {
        job.state = completed_state;
        return;
    }
    if (text.empty()) {
        const bool open = !job.end && !cells[Field::end].empty();
        job.state = {{}, !open ? Phase::ended : job.elapsed_s > 0 || job.start ? Phase::running : Phase::pending};
    } else if (const auto state = parse_state(text)) {
        job.state = *state;
    } else {
        job.state = {};
        checked(Field::state, std::nullopt, 0);
    }
    if (job.state.name == "RUNNING" && job.start && !cells[Field::suspended].empty())
        job.seen_until = *job.last_seen() + duration_ms(cells, Field::suspended).value_or(0) / 1000;
}

template <class Record>
bool RecordParser::read_job(const Record& cells, const JobId& id, Job& job) {
    bad_field_ = Field::unused;
    job.id = id;
    job.raw_id_text = cells[Field::job_id_raw];
    job.id_text = fields_.has(Field::job_id) ? cells[Field::job_id] : job.raw_id_text;
    job.raw_id = value_in(cells, Field::job_id_raw, usual_number,
                          [&](auto text) { return checked(Field::job_id_raw, parse_digits(text), max_figure); });
    job.cluster = cells[Field::cluster];
    job.user = cells[Field::user];
    job.account = cells[Field::account];
    job.partition = cells[Field::partition];
    job.qos = cells[Field::qos];
    job.name = cells[Field::job_name];
    job.node_list = cells[Field::node_list];
    job.admin_comment = cells[Field::admin_comment];
    job.alloc_tres = cells[Field::alloc_tres];
    // A resized job gets a new SLUID, but keeps the cgroup that it began with.
    job.sluid = cells[cells[Field::original_sluid].empty() ? Field::sluid : Field::original_sluid];
    read_times(cells, job);
    read_resources(cells, job);
    job.accounted = {};
    job.accounted.cpu_ms = cpu_ms(cells);
    job.is_misplaced = false;
    read_state(cells, job);
    read_exit(job.state.phase == Phase::ended ? cells[Field::exit_code] : std::string_view{}, job);
    const std::string_view energy =
        cells[cells[Field::consumed_energy_raw].empty() ? Field::consumed_energy : Field::consumed_energy_raw];
    job.consumed_joules = energy.empty() ? Maybe{} : parse_joules(energy);
    return bad_field_ == Field::unused;
}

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
    if (bad_field_ != Field::unused) return false;
    if (!step.use.memory_bytes && !cells[Field::max_rss].empty()) {
        step.use.memory_bytes = tasks_bytes(cells);
        step.has_uncounted_tasks = id.step_number && step.use.memory_bytes > 0 && cells[Field::ntasks].empty();
    }
    if (bad_field_ != Field::unused) return false;

    // A fault in any other cell only leaves its figure unknown.
    step.number = id.step_number;
    step.total_cpu_ms = duration_ms(cells, Field::total_cpu);
    step.is_open = is_word(cells[Field::state], "RUNNING");
    if (!step.use.is_sampled()) read_unsampled_time(cells, step);
    if (Allocation allocation; step.used_gpus() && read_allocation(cells, allocation)) step.gpus = allocation.gpus;
    return true;
}

template <class Record>
void RecordParser::restore_step_zero(const Record& cells, JobId& id) const {
    if (id.is_step || id.kind != JobId::Kind::plain || !cells[Field::user].empty()) return;
    // sacct leaves User and Partition empty on a step's line, and fills these three only there.
    const bool has_step_figure =
        !cells[Field::ntasks].empty() || !cells[Field::max_rss].empty() || !cells[Field::tres_usage_in_tot].empty();
    const bool is_step =
        fields_.has(Field::partition) ? cells[Field::partition].empty() : fields_.has(Field::user) && has_step_figure;
    if (!is_step) return;
    id.is_step = true;
    id.step_number = 0;
}

template bool RecordParser::read_job(const Cells&, const JobId&, Job&);
template bool RecordParser::read_job(const LineCells&, const JobId&, Job&);
template bool RecordParser::read_step(const Cells&, const JobId&, Step&);
template bool RecordParser::read_step(const LineCells&, const JobId&, Step&);
template void RecordParser::restore_step_zero(const Cells&, JobId&) const;
template void RecordParser::restore_step_zero(const LineCells&, JobId&) const;

std::string RecordParser::problem(const Cells& cells) const {
    return fmt::format("{} is {}, not {}", name_of(bad_field_), excerpt(cells[bad_field_]),
                       expectation_for(bad_field_));
}

}  // namespace sluice
