// The framing of slurmdbd's archive files: a big-endian header, then records whose every field is a counted string.
// Damage or an early end is an Error with the file and the offset in its decompressed content.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_stream.hpp"

namespace sluice {

// The fields of jobs and steps that sluice reads.
// clang-format off
enum class ArchiveField : std::uint8_t {
    db_index, job_id, array_job_id, array_task_id, array_tasks, array_throttle, het_job_id, het_offset,
    uid, association, account, partition, qos, name, node_list, admin_comment, state,
    submit, eligible, start, end, suspended, time_limit, alloc_tres, req_tres, req_cpus, original_sluid, exit_status,
    step_id, user_s, user_us, system_s, system_us, usage_tres,
    unused
};
// clang-format on

// The protocols by Slurm's release. 23.11 (40) and 25.11 (44) changed no record.
constexpr std::uint64_t v20_11 = 36, v21_08 = 37, v22_05 = 38, v23_02 = 39, v24_05 = 41, v24_11 = 42, v25_05 = 43,
                        v26_05 = 45;

struct ArchiveHeader {
    static constexpr std::uint64_t jobs = 1421, suspensions = 1427, steps = 1442, events = 1471;

    std::uint64_t protocol = 0;
    std::int64_t written = 0;
    std::uint64_t type = 0;
    std::string cluster;
    std::uint64_t records = 0;
};

// Slurm's NO_VAL. One more stands for "unlimited".
constexpr std::int64_t archive_unset = 4'294'967'294;

// `head` is the start of a file's content.
bool looks_like_archive(std::string_view head);

class ArchiveFile {
public:
    // `file` must outlive this. Only archives of jobs and of steps are read past their type.
    ArchiveFile(const File& file, Tick tick);

    const ArchiveHeader& header() const { return header_; }

    // Moves to the next record. False after the last, which must end the file.
    bool next();
    std::uint64_t record_offset() const { return record_offset_; }

    // These last until `next`. A NULL is empty, or 0.
    std::string_view text(ArchiveField field) const { return values_[static_cast<std::size_t>(field)]; }
    std::int64_t number(ArchiveField field) const;
    // From Slurm 24.11 on this takes all 64 bits.
    std::uint64_t db_index() const;

    // Calls `take(id, count)` for each entry of a list such as "1=4,2=8192", but for those that Slurm left unset.
    template <class Take>
    void for_each_tres(ArchiveField field, Take take) const {
        for (std::string_view rest = text(field); !rest.empty();) {
            const auto [id, count] = take_tres(rest);
            if (count >= 0) take(id, count);
        }
    }

private:
    [[noreturn]] void damaged(std::uint64_t offset, std::string_view reason) const;
    bool refill();
    void need_more();
    std::uint64_t take_number(int bytes);
    void take_string(std::string* into);
    std::pair<std::int64_t, std::int64_t> take_tres(std::string_view& list) const;
    std::uint64_t offset() const { return filled_ - unread_.size(); }

    const File& file_;
    Tick tick_;
    std::unique_ptr<ByteStream> stream_;
    std::vector<char> buffer_;
    std::string_view unread_;
    std::uint64_t filled_ = 0;
    std::uint64_t ticked_ = 0;

    ArchiveHeader header_;
    std::vector<ArchiveField> fields_;
    std::array<std::string, static_cast<std::size_t>(ArchiveField::unused)> values_;
    std::uint64_t records_begun_ = 0;
    std::uint64_t record_offset_ = 0;
};

}  // namespace sluice
