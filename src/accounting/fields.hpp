// sacct's fields: their names, which ones sluice reads, and what each can hold.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

struct Filter;
struct FilterKey;

// clang-format off
enum class Field : std::uint8_t {
    job_id, job_id_raw, cluster, user, account, partition, qos, job_name, node_list, admin_comment, state,
    submit, eligible, start, end, elapsed, elapsed_raw, suspended, time_limit, time_limit_raw,
    alloc_cpus, ncpus, req_cpus, nnodes, ntasks, alloc_tres, alloc_gres, req_mem,
    total_cpu, user_cpu, system_cpu, max_rss, tres_usage_in_tot, sluid, original_sluid,
    exit_code, consumed_energy, consumed_energy_raw, cpu_time, cpu_time_raw,
    unused
};

enum class Content : std::uint8_t {
    job_id, count, time, duration, limit, size, state, exit_code, tres, hosts,
    word,   // a name
    words,  // names joined by commas
    text,   // anything a user types, delimiters and line breaks included
    nothing // what follows the last delimiter of `sacct -p`
};
// clang-format on

constexpr std::size_t field_count = static_cast<std::size_t>(Field::unused);

struct FieldSpec {
    std::string_view name;
    Content content = Content::word;
    Field field = Field::unused;
};

// By name, whatever its case, blanks and underscores. Null if Slurm has no such field.
const FieldSpec* find_field(std::string_view name);

// Null unless exactly one field's name begins so.
const FieldSpec* only_field_starting(std::string_view prefix);

std::string_view name_of(Field field);

bool can_hold(Content content, std::string_view delimiter);

// Slurm's spelling of each field of `sacct -o LIST`, which may be cut short or carry a %width. A dash
// stands for a column that is not read.
std::vector<std::string> resolve_fields(std::string_view list);

class FieldSet {
public:
    void add(Field field) { bits_.set(static_cast<std::size_t>(field)); }
    bool has(Field field) const { return bits_[static_cast<std::size_t>(field)]; }

private:
    std::bitset<field_count + 1> bits_;
};

bool lacks_field_for(const Filter& filter, const FilterKey& key, FieldSet fields);

// One record's text by field; empty where the input lacks the column.
class Cells {
public:
    std::string_view operator[](Field field) const { return cells_[static_cast<std::size_t>(field)]; }
    std::string_view& operator[](Field field) { return cells_[static_cast<std::size_t>(field)]; }

    static constexpr bool are_in_block = false;

private:
    std::array<std::string_view, field_count + 1> cells_;
};

// The same for a line in a block of LineBlocks, whose cells stay in place and may be read past their ends. A cell is
// cut out only when it is asked for, since most of a step's never are.
class LineCells {
public:
    std::string_view operator[](Field field) const {
        const std::uint32_t* const bound = bounds_[static_cast<std::size_t>(field)];
        const std::uint32_t begin = bound[0] + delimiter_bytes_;
        return {line_ + begin, bound[1] - begin};
    }

    static constexpr bool are_in_block = true;

private:
    friend class LineCutter;

    const char* line_ = nullptr;
    std::uint32_t delimiter_bytes_ = 0;
    // By field: the offsets of the delimiter before it and of the one after it.
    std::array<const std::uint32_t*, field_count + 1> bounds_{};
};

}  // namespace sluice
