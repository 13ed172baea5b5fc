#include "engine/job_rows.hpp"

#include "ranks/team.hpp"

namespace sluice {
namespace {

constexpr std::size_t key_number_bytes = 8;

// Big-endian, so that bytes sort as numbers do.
void append_key(std::string& record, std::int64_t number) {
    const std::uint64_t swapped = __builtin_bswap64(static_cast<std::uint64_t>(number));
    record.append(reinterpret_cast<const char*>(&swapped), key_number_bytes);
}

void append_sort_key(std::string& record, const Row& row, Col column, bool is_reversed) {
    const ColumnSpec::Type type = spec_of(column).type;
    const bool is_text =
        spec_of(column).is_text() || type == ColumnSpec::Type::source || type == ColumnSpec::Type::reason;
    const std::string_view text = is_text ? row.word(column) : "";
    const bool is_known = is_text ? !text.empty() : row[column].has_value();
    record.push_back(is_known ? '0' : '1');
    if (!is_known) return;
    const auto begin = std::ssize(record);
    if (is_text) {
        record.append(text).push_back('\0');
    } else {
        append_key(record, *row[column]);
    }
    if (is_text == is_reversed)
        std::for_each(record.begin() + begin, record.end(), [](char& c) { c = static_cast<char>(~c); });
}

std::string_view take_last_part(std::string_view& record) {
    const std::size_t end = record.size() - sizeof(std::uint32_t);
    const std::size_t begin = end - from_bytes<std::uint32_t>(record.substr(end));
    return std::exchange(record, record.substr(0, begin)).substr(begin, end - begin);
}

}  // namespace

void JobRows::keep(std::string_view record) {
    constexpr std::uint64_t most_in_memory = 10'000;
    if (sorting_.most == 0 || sorting_.most > most_in_memory) return spool_.add(record);
    if (first_.size() == sorting_.most && record > *first_.rbegin()) return;
    first_.emplace(record);
    if (first_.size() > sorting_.most) first_.erase(std::prev(first_.end()));
}

void JobRows::for_each_record(const std::function<void(std::string_view)>& visit) {
    for (const std::string& record : first_) visit(record);
    std::uint64_t count = 0;
    spool_.for_each([&](std::string_view record) {
        if (sorting_.most == 0 || count++ < sorting_.most) visit(record);
    });
}

// A record is its sort key, then any details and then the row, each with its length after it.
void JobRows::add(const Job& job, const Row& row, const JobDetails* details) {
    const JobOrder order = JobOrder::of(job);
    record_.clear();
    for (const std::uint64_t column : sorting_.columns) append_sort_key(record_, row, {column}, sorting_.is_reversed);
    append_key(record_, order.submit);
    record_.append(order.cluster).append(1, '\0');
    for (const std::int64_t number : {order.number, order.index, static_cast<std::int64_t>(job.record_id)})
        append_key(record_, number);
    if (details) {
        const std::size_t begin = record_.size();
        WireWriter{record_}(*details);
        WireWriter{record_}(static_cast<std::uint32_t>(record_.size() - begin));
    }
    record_.append(row.bytes());
    WireWriter{record_}(static_cast<std::uint32_t>(row.bytes().size()));
    keep(record_);
}

// Rank 0 asks for each batch, so that it never holds more than one.
void JobRows::gather(Team& team) {
    using Records = std::vector<std::string>;
    constexpr std::size_t batch_rows = 4096;
    if (team.leads()) {
        for (const int host : team.hosts()) {
            for (bool more = host != 0; more;) {
                team.send(host, Topic::rows_wanted, true);
                const auto batch = team.receive<Records>(host, Topic::rows);
                for (const std::string& record : batch) keep(record);
                more = batch.size() == batch_rows;
            }
        }
        return;
    }
    Records batch;
    const auto send_batch = [&] {
        team.receive<bool>(0, Topic::rows_wanted);
        team.send(0, Topic::rows, std::exchange(batch, {}));
    };
    for_each_record([&](std::string_view record) {
        batch.emplace_back(record);
        if (batch.size() == batch_rows) send_batch();
    });
    send_batch();
}

void JobRows::for_each(const std::function<void(const Row&)>& visit) {
    Row row;
    for_each_record([&](std::string_view record) {
        row.assign(take_last_part(record));
        visit(row);
    });
}

void JobRows::for_each_reviewed(const std::function<void(const ReviewedJob&)>& visit) {
    ReviewedJob job;
    for_each_record([&](std::string_view record) {
        job.row.assign(take_last_part(record));
        WireReader{take_last_part(record)}(job.details);
        visit(job);
    });
}

}  // namespace sluice
