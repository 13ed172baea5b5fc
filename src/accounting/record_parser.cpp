#include "accounting/record_parser.hpp"

#include <algorithm>
#include <limits>

#include "accounting/cell_readers.hpp"
#include "accounting/saved_count.hpp"
#include "model/quantities.hpp"
#include "model/tres.hpp"

namespace sluice {
namespace {

// Most jobs end so.
constexpr State completed_state{"COMPLETED", Phase::ended};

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

}  // namespace

template <class Record>
[[gnu::always_inline]] inline Maybe RecordParser::time_limit_s(const Record& cells) {
    const Field field = cells[Field::time_limit_raw].empty() ? Field::time_limit : Field::time_limit_raw;
    const std::string_view text = cells[field];
    if (text.empty()) return std::nullopt;
    if (!is_digit(text[0]) && (equal_ignoring_case(text, "UNLIMITED") || equal_ignoring_case(text, "Partition_Limit") ||
                               equal_ignoring_case(text, "INVALID")))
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
[[gnu::always_inline]] inline void RecordParser::read_times(const Record& cells, Job& job) {
    job.submit = time(cells, Field::submit);
    job.eligible = time(cells, Field::eligible);
    job.start = time(cells, Field::start);
    job.end = time(cells, Field::end);
    job.never_eligible = !job.eligible && !cells[Field::eligible].empty();
    job.time_limit_s = time_limit_s(cells);
    job.elapsed_s = elapsed_s(cells, job.start, job.end);
}

// CPUTime is the cores times Elapsed, to the second. Start and End are no match for it, since they may lack seconds.
template <class Record>
Maybe RecordParser::cores_by_cpu_time(const Record& cells, const Job& job) {
    if (job.elapsed_s.value_or(0) == 0 || (cells[Field::elapsed].empty() && cells[Field::elapsed_raw].empty()))
        return std::nullopt;
    Maybe held_s = count(cells, Field::cpu_time_raw, max_figure);
    if (const Maybe ms = held_s ? Maybe{} : duration_ms(cells, Field::cpu_time)) held_s = *ms / 1000;
    if (!held_s || *held_s % *job.elapsed_s != 0 || *held_s / *job.elapsed_s > max_count) return std::nullopt;
    return *held_s / *job.elapsed_s;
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
    job.requested_cores = value_in(cells, Field::req_cpus, usual_number, [&](std::string_view text) {
        const Maybe cores = parse_count(text);
        return cores ? cores : parse_saved_count(text, layout_.delimiter);
    });
    if (!job.cores) [[unlikely]]
        job.cores = cores_by_cpu_time(cells, job);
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
    job.raw_id = value_in(cells, Field::job_id_raw, usual_number, [&](std::string_view text) {
        if (text.ends_with(".0") && job.id_text.ends_with(".0")) job.raw_id_text.remove_suffix(2);
        return checked(Field::job_id_raw, parse_digits(job.raw_id_text), max_figure);
    });
    if (job.id_text.ends_with(".0")) [[unlikely]]
        job.id_text.remove_suffix(2);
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
    job.is_misplaced = job.may_be_cut = false;
    read_state(cells, job);
    read_exit(job.state.phase == Phase::ended ? cells[Field::exit_code] : std::string_view{}, job);
    const std::string_view energy =
        cells[cells[Field::consumed_energy_raw].empty() ? Field::consumed_energy : Field::consumed_energy_raw];
    job.consumed_joules = energy.empty() ? Maybe{} : parse_joules(energy);
    return bad_field_ == Field::unused;
}

template bool RecordParser::read_job(const Cells&, const JobId&, Job&);
template bool RecordParser::read_job(const LineCells&, const JobId&, Job&);
}  // namespace sluice
