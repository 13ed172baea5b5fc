#include "accounting/slurmdbd/archive_job.hpp"

#include <fmt/format.h>

#include <array>

#include "accounting/array_range.hpp"

namespace sluice {
namespace {

using enum ArchiveField;

constexpr std::int64_t cpu_id = 1;
constexpr std::int64_t memory_id = 2;

std::map<std::int64_t, std::string_view> names_in(std::string_view lines) {
    std::map<std::int64_t, std::string_view> names;
    while (!lines.empty()) {
        std::string_view line = take_until(lines, '\n');
        const Maybe id = parse_digits(take_until(line, ' '));
        names[*id] = line;
    }
    return names;
}

State state_of(std::int64_t code) {
    constexpr std::array<std::string_view, 13> names{"PENDING",  "RUNNING",       "SUSPENDED", "COMPLETED", "CANCELLED",
                                                     "FAILED",   "TIMEOUT",       "NODE_FAIL", "PREEMPTED", "BOOT_FAIL",
                                                     "DEADLINE", "OUT_OF_MEMORY", "UNKNOWN"};
    if (code & 0x2000) return {"RESIZING"};
    if (code & 0x400) return {"REQUEUED"};
    if (code & 0x80000) return {"REVOKED"};
    return parse_state(names[std::min(static_cast<std::size_t>(code & 0xFF), names.size() - 1)]).value_or(State{});
}

// As Slurm prints it: "s" and 13 digits of Crockford's base 32.
void spell_sluid(std::uint64_t number, std::string& text) {
    constexpr std::string_view digits = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
    text = "s";
    for (int shift = 60; shift >= 0; shift -= 5) text += digits[number >> shift & 31];
}

void read_times(const ArchiveFile& record, Job& job) {
    const auto time = [&](ArchiveField field) {
        const std::int64_t epoch = record.number(field);
        return epoch == 0 || epoch >= archive_unset ? Maybe{} : Maybe{epoch};
    };
    job.submit = time(submit);
    job.eligible = time(eligible);
    job.start = time(start);
    job.end = time(end);
    job.never_eligible = !job.eligible;
    const std::int64_t last = job.end.value_or(record.header().written);
    job.elapsed_s = job.start ? std::max<std::int64_t>(0, last - *job.start - record.number(suspended)) : 0;
    const std::int64_t minutes = record.number(time_limit);
    if (minutes > 0 && minutes < archive_unset) job.time_limit_s = minutes * 60;
}

}  // namespace

ArchiveDecoder::ArchiveDecoder(const ArchiveLayout& layout)
    : users_{names_in(layout.users)}, qos_{names_in(layout.qos)}, tres_{names_in(layout.tres)} {
    // A request can have these where no allocation of the file does.
    tres_.insert({{cpu_id, "cpu"}, {memory_id, "mem"}, {4, "node"}});
    for (const auto& [id, text] : tres_) {
        if (text == "gres/gpuutil") gpu_peak_id_ = id;
        if (text == "gres/gpumem") gpu_memory_id_ = id;
    }
}

void ArchiveDecoder::read_id(const ArchiveFile& record, Job& job) {
    job.raw_id = record.number(job_id);
    job.raw_id_text = record.text(job_id);
    const std::int64_t array = record.number(array_job_id);
    const std::int64_t leader = record.number(het_job_id);
    id_text_.clear();
    const auto out = std::back_inserter(id_text_);
    if (array != 0 && !record.text(array_tasks).empty()) {
        fmt::format_to(out, "{}_[{}]", array, array_range(record.text(array_tasks), record.number(array_throttle)));
    } else if (array != 0 && record.number(array_task_id) < archive_unset) {
        fmt::format_to(out, "{}_{}", array, record.number(array_task_id));
    } else if (leader != 0 && leader < archive_unset) {
        fmt::format_to(out, "{}+{}", leader, record.number(het_offset));
    } else {
        id_text_ = job.raw_id_text;
    }
    job.id_text = id_text_;
    job.id = parse_job_id(id_text_).value_or(JobId{.number = *job.raw_id});
    // From Slurm 24.11 on, a job's index in the database is its SLUID.
    if (record.header().protocol < v24_11) return;
    std::uint64_t original = 0;
    const bool has_original = read_whole_text(record.text(original_sluid), original) && original != 0;
    spell_sluid(has_original ? original : record.db_index(), sluid_text_);
    job.sluid = sluid_text_;
}

std::optional<Allocation> ArchiveDecoder::read_tres(const ArchiveFile& record, ArchiveField field) {
    entries_.clear();
    has_nameless_tres_ = false;
    record.for_each_tres(field, [&](std::int64_t id, std::int64_t count) {
        if (const auto known = tres_.find(id); known != tres_.end()) {
            entries_.emplace_back(known->second, count);
        } else if (count > 0) {
            has_nameless_tres_ = true;
        }
    });
    // sacct sorts whole entries, so "gres/gpu:a100=" comes before "gres/gpu=".
    std::sort(entries_.begin(), entries_.end(), [](const auto& a, const auto& b) {
        const auto [x, y] = std::mismatch(a.first.begin(), a.first.end(), b.first.begin(), b.first.end());
        return (x == a.first.end() ? '=' : *x) < (y == b.first.end() ? '=' : *y);
    });
    tres_text_.clear();
    for (auto [key, count] : entries_) {
        std::string_view units = key == "mem" ? "MGT" : "";
        for (; units.size() > 1 && count > 0 && count % 1024 == 0; count /= 1024) units.remove_prefix(1);
        fmt::format_to(std::back_inserter(tres_text_), "{}{}={}{}", tres_text_.empty() ? "" : ",", key, count,
                       units.substr(0, 1));
    }
    return parse_allocation(tres_text_);
}

bool ArchiveDecoder::read_job(const ArchiveFile& record, Job& job) {
    const auto named = [&](const Names& names, ArchiveField field) {
        const auto known = names.find(record.number(field));
        return known == names.end() ? record.text(field) : known->second;
    };
    job = {};
    job.offset = record.record_offset();
    read_id(record, job);
    job.cluster = record.header().cluster;
    job.user = named(users_, uid);
    if (record.number(qos) != 0) job.qos = named(qos_, qos);
    job.account = record.text(account);
    job.partition = record.text(partition);
    job.name = record.text(name);
    job.node_list = record.text(node_list);
    job.admin_comment = record.text(admin_comment);
    job.state = state_of(record.number(state));
    read_times(record, job);
    // As wait(2) gives it.
    if (const Maybe status = parse_digits(record.text(exit_status)); status && status <= 0xFFFF && job.end) {
        job.exit_signal = *status & 0x7F;
        job.exit_code = job.exit_signal > 0 ? 0 : *status >> 8;
    }

    // A job that never started shows what it asked for.
    const std::optional<Allocation> asked = read_tres(record, req_tres);
    const std::optional<Allocation> held = read_tres(record, alloc_tres);
    if (!asked || !held || job.elapsed_s > max_elapsed_s) return false;
    job.alloc_tres = tres_text_;
    job.cores = held->cores ? held->cores : asked->cores;
    job.requested_cores = parse_digits(record.text(req_cpus));
    job.nodes = held->nodes ? held->nodes : asked->nodes;
    job.memory_bytes = held->memory_bytes > 0 ? held->memory_bytes : asked->memory_bytes;
    if (job.memory_bytes == 0) job.memory_bytes.reset();
    if (held->gpus > 0 || !has_nameless_tres_) job.gpus = held->gpus;
    job.has_mig_slice = held->has_mig_slice;
    job.has_gpu_share = held->has_gpu_share;
    return true;
}

StepUse ArchiveDecoder::use_of(const ArchiveFile& step) const {
    StepUse use;
    step.for_each_tres(usage_tres, [&](std::int64_t id, std::int64_t count) {
        if (id == cpu_id) use.cpu_ms = count;
        if (id == memory_id) use.memory_bytes = count;
        if (gpu_memory_id_ == id) use.gpu_memory_bytes = count;
        if (gpu_peak_id_ == id && count <= 100 * max_count) use.gpu_peak_ppm = count * percent_ppm;
    });
    return use;
}

Maybe ArchiveDecoder::gpus_of(const ArchiveFile& step) {
    return read_tres(step, alloc_tres).value_or(Allocation{}).gpus;
}

}  // namespace sluice
