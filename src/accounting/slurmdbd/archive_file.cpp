#include "accounting/slurmdbd/archive_file.hpp"

#include <span>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

using enum ArchiveField;

constexpr std::size_t buffer_bytes = std::size_t{64} << 10;
constexpr std::uint64_t max_value_bytes = std::uint64_t{16} << 20;
// Far above any time, id or count, and low enough for sums of them.
constexpr std::int64_t max_number = std::int64_t{1} << 40;

struct Column {
    std::string_view slurm_name;
    ArchiveField field = unused;
    std::uint64_t since = v20_11;
    std::uint64_t until = v26_05;
};

// clang-format off
constexpr auto job_columns = std::to_array<Column>({
    {"account", account}, {"admin_comment", admin_comment}, {"alloc_nodes"}, {"associd", association},
    {"array_jobid", array_job_id}, {"array_max_tasks", array_throttle}, {"array_taskid", array_task_id},
    {"array_task_pending"}, {"array_task_str", array_tasks}, {"script", unused, v21_08}, {"blockid"}, {"constraints"},
    {"container", unused, v22_05}, {"deleted"}, {"derived_ec"}, {"derived_es"}, {"env", unused, v21_08},
    {"exclusive", unused, v26_05}, {"exit_code", exit_status}, {"extra", unused, v23_02}, {"flags"}, {"timelimit", time_limit},
    {"eligible", eligible}, {"end", end}, {"gid"}, {"gres_used"}, {"job_db_inx", db_index}, {"jobid", job_id},
    {"kill_requid"}, {"licenses", unused, v23_02}, {"mcs_label"}, {"mod_time"}, {"name", name}, {"nodelist", node_list},
    {"node_inx"}, {"het_job_id", het_job_id}, {"het_job_offset", het_offset}, {"oversubscribe", unused, v26_05},
    {"partition", partition}, {"priority"}, {"qos", qos}, {"qos_req", unused, v24_11}, {"req_cpus", req_cpus},
    {"req_mem"}, {"restart_cnt", unused, v24_11}, {"resvid"}, {"resv_req", unused, v25_05}, {"segment_size", unused, v25_05},
    {"sluid", original_sluid, v26_05}, {"start", start}, {"state", state}, {"state_reason_prev"},
    {"std_err", unused, v24_05},
    {"std_in", unused, v24_05}, {"std_out", unused, v24_05}, {"submit", submit}, {"suspended", suspended},
    {"submit_line", unused, v22_05}, {"system_comment"}, {"track_steps", unused, v20_11, v21_08},
    {"tres_alloc_str", alloc_tres}, {"tres_req_str", req_tres}, {"uid", uid}, {"wckey"}, {"wckey_id"}, {"work_dir"}});

constexpr auto step_columns = std::to_array<Column>({
    {"act_cpufreq"}, {"deleted"}, {"exit_code"}, {"consumed_energy"}, {"container", unused, v22_05},
    {"job_db_inx", db_index}, {"kill_requid"}, {"name"}, {"nodelist"}, {"nodes"}, {"node_inx"}, {"period_end", end},
    {"period_start", start}, {"period_suspended"}, {"req_cpufreq_min"}, {"req_cpufreq_max"}, {"req_cpufreq_gov"},
    {"state", state}, {"stepid", step_id}, {"step_het_comp", het_offset}, {"cwd", unused, v25_05},
    {"std_err", unused, v25_05}, {"std_in", unused, v25_05}, {"std_out", unused, v25_05},
    {"submit_line", unused, v21_08}, {"sys_sec", system_s}, {"sys_usec", system_us}, {"tasks"}, {"task_dist"},
    {"timelimit", unused, v25_05}, {"tres_alloc_str", alloc_tres},
    {"in_ave"}, {"in_max"}, {"in_max_nodeid"}, {"in_max_taskid"}, {"in_min"}, {"in_min_nodeid"}, {"in_min_taskid"},
    {"in_tot", usage_tres},
    {"out_ave"}, {"out_max"}, {"out_max_nodeid"}, {"out_max_taskid"}, {"out_min"}, {"out_min_nodeid"},
    {"out_min_taskid"}, {"out_tot"}, {"user_sec", user_s}, {"user_usec", user_us}});
// clang-format on

std::span<const Column> columns_of(const ArchiveHeader& header) {
    if (header.type == ArchiveHeader::jobs) return job_columns;
    return step_columns;
}

std::string not_a_number(const ArchiveHeader& header, ArchiveField field, std::string_view text) {
    const auto columns = columns_of(header);
    const auto column = std::find_if(columns.begin(), columns.end(), [&](auto& each) { return each.field == field; });
    return fmt::format("{} of the record there is {}, not a number that it can hold", column->slurm_name,
                       excerpt(text));
}

}  // namespace

// The protocol's low byte is 0, and so are the three high bytes of the time that follows.
bool looks_like_archive(std::string_view head) {
    return head.size() >= 2 && head[0] > 16 && head.substr(1, 4).find_first_not_of('\0') == std::string_view::npos;
}

ArchiveFile::ArchiveFile(const File& file, Tick tick)
    : file_{file}, tick_{std::move(tick)}, stream_{open_stream(file)}, buffer_(buffer_bytes) {
    header_.protocol = take_number(2) >> 8;
    header_.written = static_cast<std::int64_t>(take_number(8));
    header_.type = take_number(2);
    if (header_.type < 1400 || header_.type >= 1600) damaged(10, "slurmdbd has no such type of archive");
    if (header_.type != ArchiveHeader::jobs && header_.type != ArchiveHeader::steps) return;
    if (header_.protocol < v20_11 || header_.protocol > v26_05) {
        fail(
            "{}, byte 0: this archive has protocol {}, and sluice reads {} to {} (Slurm 20.11 to 26.05); load it with "
            "sacctmgr archive load, and dump it with sacct",
            file.name(), header_.protocol, v20_11, v26_05);
    }
    take_string(&header_.cluster);
    header_.records = take_number(4);
    for (const Column& column : columns_of(header_)) {
        if (column.since <= header_.protocol && header_.protocol <= column.until) fields_.push_back(column.field);
    }
}

void ArchiveFile::damaged(std::uint64_t offset, std::string_view reason) const {
    fail("{}, byte {}: this archive is damaged: {}; copy it again, or move it away", file_.name(), offset, reason);
}

bool ArchiveFile::refill() {
    unread_ = {buffer_.data(), stream_->read(buffer_)};
    filled_ += unread_.size();
    const std::uint64_t position = stream_->file_position();
    tick_(position - std::exchange(ticked_, position));
    return !unread_.empty();
}

void ArchiveFile::need_more() {
    if (!unread_.empty() || refill()) return;
    if (records_begun_ == 0) damaged(offset(), "it ends inside its header");
    damaged(offset(), fmt::format("it ends inside record {} of {}, which starts at byte {}", records_begun_,
                                  header_.records, record_offset_));
}

std::uint64_t ArchiveFile::take_number(int bytes) {
    std::uint64_t value = 0;
    for (; bytes > 0; --bytes) {
        if (unread_.empty()) need_more();
        value = value << 8 | static_cast<unsigned char>(unread_.front());
        unread_.remove_prefix(1);
    }
    return value;
}

// A value that is not wanted, such as a whole job script, is passed over whatever its size.
void ArchiveFile::take_string(std::string* into) {
    const std::uint64_t at = offset();
    const std::uint64_t length = take_number(4);
    if (into) into->clear();
    if (length == 0) return;
    if (into && length > max_value_bytes) damaged(at, fmt::format("a value claims {} bytes", length));
    for (std::uint64_t left = length - 1; left > 0;) {
        if (unread_.empty()) need_more();
        const std::string_view piece = unread_.substr(0, left);
        if (into) into->append(piece);
        unread_.remove_prefix(piece.size());
        left -= piece.size();
    }
    if (take_number(1) != 0) damaged(at, "a value does not end where its length says");
}

bool ArchiveFile::next() {
    if (records_begun_ == header_.records) {
        if (!unread_.empty() || refill()) damaged(offset(), "more follows its last record");
        return false;
    }
    ++records_begun_;
    record_offset_ = offset();
    for (const ArchiveField field : fields_)
        take_string(field == unused ? nullptr : &values_[static_cast<std::size_t>(field)]);
    return true;
}

std::int64_t ArchiveFile::number(ArchiveField field) const {
    std::int64_t value = 0;
    const bool is_number = text(field).empty() || read_whole_text(text(field), value);
    // The batch and extern steps have negative numbers.
    if (!is_number || value > max_number || value < (field == step_id ? -max_number : 0))
        damaged(record_offset_, not_a_number(header_, field, text(field)));
    return value;
}

std::uint64_t ArchiveFile::db_index() const {
    constexpr ArchiveField field = ArchiveField::db_index;
    std::uint64_t value = 0;
    if (!read_whole_text(text(field), value)) damaged(record_offset_, not_a_number(header_, field, text(field)));
    return value;
}

std::pair<std::int64_t, std::int64_t> ArchiveFile::take_tres(std::string_view& list) const {
    const std::string_view entry = take_until(list, ',');
    if (entry.empty()) return {0, -1};
    std::string_view rest = entry;
    std::uint32_t id = 0;
    std::uint64_t count = 0;
    if (!read_whole_text(take_until(rest, '='), id) || !read_whole_text(rest, count))
        damaged(record_offset_, fmt::format("the record there has {} in a list such as 1=4,2=8192", excerpt(entry)));
    // Slurm's values for "unset" and "unlimited" become negative.
    return {id, static_cast<std::int64_t>(count)};
}

}  // namespace sluice
