#include "accounting/record_parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/swar.hpp"
#include "model/quantities.hpp"
#include "model/tres.hpp"

namespace sluice {
namespace {

// Figures are capped here as they are multiplied or added up. Only nonsense gets near it.
constexpr std::int64_t ceiling = std::int64_t{1} << 61;

std::int64_t capped(Wide value) {
    return static_cast<std::int64_t>(std::min<Wide>(value, ceiling));
}

bool is_word(std::string_view text, std::string_view word) {
    return equal_ignoring_case(text, word);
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

[[gnu::always_inline]] inline Maybe RecordParser::count(const Cells& cells, Field field, std::int64_t most) {
    const std::string_view text = cells[field];
    if (text.empty()) return std::nullopt;
    if (cells.are_in_block) {
        const DigitRun digits{text.data()};
        if (digits.length() == text.size() && digits.value() <= most) return digits.value();
    }
    return any_count(text, field, most);
}

[[gnu::noinline]] Maybe RecordParser::any_count(std::string_view text, Field field, std::int64_t most) {
    return checked(field, parse_count(text), most);
}

inline Maybe RecordParser::duration_ms(const Cells& cells, Field field) {
    return cells[field].empty() ? std::nullopt : checked(field, parse_duration_ms(cells[field]), ceiling);
}

[[gnu::always_inline]] inline Maybe RecordParser::time(const Cells& cells, Field field) {
    const std::string_view text = cells[field];
    if (const Maybe epoch = TimeReader::epoch_seconds(text); epoch > 0) return epoch;
    return any_time(text, field);
}

[[gnu::noinline]] Maybe RecordParser::any_time(std::string_view text, Field field) {
    if (const Maybe epoch = times_.seconds(text)) return *epoch == 0 ? std::nullopt : epoch;
    if (text.empty() || is_word(text, "Unknown") || is_word(text, "None")) return std::nullopt;
    return checked(field, std::nullopt, 0);
}

[[gnu::always_inline]] inline Maybe RecordParser::time_limit_s(const Cells& cells) {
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

Maybe RecordParser::requested_bytes(const Cells& cells, const Job& job) {
    std::string_view text = cells[Field::req_mem];
    if (text.empty() || text.ends_with('?')) return std::nullopt;
    const char per = to_lower(text.back());
    if (per == 'n' || per == 'c') text.remove_suffix(1);
    Maybe bytes = checked(Field::req_mem, parse_size_bytes(text, mebibyte), ceiling);
    Maybe times = per == 'n' ? job.nodes : per == 'c' ? job.cores : 1;
    // Old versions printed the flag bit for "per CPU" as part of the number.
    constexpr std::int64_t per_cpu_flag = (std::int64_t{1} << 31) * mebibyte;
    if (per == 'n' && bytes >= per_cpu_flag) {
        bytes = *bytes - per_cpu_flag;
        times = job.cores;
    }
    return bytes && times ? Maybe{capped(Wide{*bytes} * *times)} : std::nullopt;
}

[[gnu::always_inline]] inline Maybe RecordParser::cpu_ms(const Cells& cells) {
    if (!cells[Field::total_cpu].empty()) return duration_ms(cells, Field::total_cpu);
    const Maybe user = duration_ms(cells, Field::user_cpu);
    const Maybe system = duration_ms(cells, Field::system_cpu);
    return user && system ? Maybe{*user + *system} : std::nullopt;
}

[[gnu::always_inline]] inline void RecordParser::read_times(const Cells& cells, Job& job) {
    job.submit = time(cells, Field::submit);
    job.eligible = time(cells, Field::eligible);
    job.start = time(cells, Field::start);
    job.end = time(cells, Field::end);
    job.never_eligible = !job.eligible && !cells[Field::eligible].empty();
    job.time_limit_s = time_limit_s(cells);

    job.elapsed_s = count(cells, Field::elapsed_raw, max_elapsed_s);
    if (job.elapsed_s) return;
    if (const Maybe ms = duration_ms(cells, Field::elapsed)) {
        job.elapsed_s = checked(Field::elapsed, *ms / 1000, max_elapsed_s);
    } else if (job.start && job.end) {
        const std::int64_t suspended_s = duration_ms(cells, Field::suspended).value_or(0) / 1000;
        job.elapsed_s =
            checked(Field::end, std::max<std::int64_t>(0, *job.end - *job.start - suspended_s), max_elapsed_s);
    }
}

[[gnu::always_inline]] inline void RecordParser::read_resources(const Cells& cells, Job& job) {
    Allocation allocation;
    if (!cells.are_in_block || !read_usual_allocation(cells[Field::alloc_tres], allocation)) {
        const auto parsed = parse_allocation(cells[Field::alloc_tres]);
        if (!parsed) checked(Field::alloc_tres, std::nullopt, 0);
        allocation = parsed.value_or(Allocation{});
    }

    // sacct rounds counts from 1024 on ("1.07K"), except in the TRES list.
    const auto exact = [&](Field field, Maybe from_tres) {
        const Maybe value = count(cells, field, max_count);
        return from_tres && (!value || !is_digit(cells[field].back())) ? from_tres : value;
    };
    job.cores = exact(cells[Field::alloc_cpus].empty() ? Field::ncpus : Field::alloc_cpus, allocation.cores);
    job.requested_cores = cells[Field::req_cpus].empty() ? Maybe{} : parse_count(cells[Field::req_cpus]);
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

bool RecordParser::read_job(const Cells& cells, const JobId& id, Job& job) {
    bad_field_ = Field::unused;
    job.id = id;
    job.raw_id_text = cells[Field::job_id_raw];
    job.id_text = fields_.has(Field::job_id) ? cells[Field::job_id] : job.raw_id_text;
    job.raw_id =
        job.raw_id_text.empty() ? std::nullopt : checked(Field::job_id_raw, parse_digits(job.raw_id_text), ceiling);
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

    if (cells[Field::state].empty()) {
        const bool open = !job.end && !cells[Field::end].empty();
        job.state = {{}, !open ? Phase::ended : job.elapsed_s > 0 || job.start ? Phase::running : Phase::pending};
    } else if (const auto state = parse_state(cells[Field::state])) {
        job.state = *state;
    } else {
        checked(Field::state, std::nullopt, 0);
    }
    job.is_misplaced = false;
    job.seen_until.reset();
    if (job.state.name == "RUNNING" && job.start && !cells[Field::suspended].empty())
        job.seen_until = *job.last_seen() + duration_ms(cells, Field::suspended).value_or(0) / 1000;
    return bad_field_ == Field::unused;
}

// Of a step without a sample. The step that holds ssh sessions lasts for the whole job, and is empty as a rule.
std::int64_t RecordParser::unsampled_seconds(const Cells& cells) {
    constexpr std::int64_t usual_period_s = 30;
    if (!fields_.has(Field::tres_usage_in_tot) && !fields_.has(Field::max_rss)) return 0;
    const std::string_view id = cells[fields_.has(Field::job_id) ? Field::job_id : Field::job_id_raw];
    if (contains(id, ".ext")) return 0;
    Job step;
    read_times(cells, step);
    bad_field_ = Field::unused;
    return step.elapsed_s.value_or(usual_period_s);
}

bool RecordParser::add_step(const Cells& cells, Job& job) {
    bad_field_ = Field::unused;
    auto use = parse_step_use(cells[Field::tres_usage_in_tot]);
    if (!use) {
        bad_field_ = Field::tres_usage_in_tot;
        return false;
    }
    if (!use->memory_bytes && !cells[Field::max_rss].empty()) {
        // "16?" is what some versions print for a step that was never sampled.
        const bool sampled = !cells[Field::max_rss].ends_with('?');
        const Maybe task_bytes =
            sampled ? checked(Field::max_rss, parse_size_bytes(cells[Field::max_rss], 1), ceiling) : Maybe{};
        const std::int64_t tasks = count(cells, Field::ntasks, max_count).value_or(1);
        if (task_bytes) use->memory_bytes = capped(Wide{*task_bytes} * std::max<std::int64_t>(1, tasks));
    }
    if (bad_field_ != Field::unused) return false;

    Accounted& total = job.accounted;
    ++total.steps;
    if (!use->is_sampled()) total.add_unsampled(unsampled_seconds(cells), use->memory_bytes.has_value());
    const Maybe cpu_ms = parse_duration_ms(cells[Field::total_cpu]);
    total.steps_total_cpu_ms =
        cpu_ms && total.steps_total_cpu_ms ? Maybe{capped(Wide{*cpu_ms} + *total.steps_total_cpu_ms)} : Maybe{};
    total.has_open_step |= is_word(cells[Field::state], "RUNNING");
    if (use->cpu_ms) total.step_cpu_ms = capped(Wide{total.step_cpu_ms.value_or(0)} + *use->cpu_ms);
    keep_max(total.memory_bytes, use->memory_bytes);
    keep_max(total.gpu_memory_bytes, use->gpu_memory_bytes);
    keep_max(total.gpu_peak_ppm, use->gpu_peak_ppm);
    if (use->gpu_peak_ppm > 0) {
        const auto allocation = parse_allocation(cells[Field::alloc_tres]);
        if (allocation && allocation->gpus && allocation->gpus < job.gpus) {
            total.partial_steps_gpu_peak_ppm = capped(Wide{total.partial_steps_gpu_peak_ppm} + *use->gpu_peak_ppm);
        }
    }
    return true;
}

void RecordParser::restore_step_zero(const Cells& cells, JobId& id) const {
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

std::string RecordParser::problem(const Cells& cells) const {
    return fmt::format("{} is {}, not {}", name_of(bad_field_), excerpt(cells[bad_field_]),
                       expectation_for(bad_field_));
}

}  // namespace sluice
