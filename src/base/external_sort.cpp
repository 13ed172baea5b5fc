#include "base/external_sort.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <queue>

#include "base/error.hpp"

namespace sluice {
namespace {

constexpr std::size_t length_bytes = sizeof(std::uint32_t);
constexpr std::size_t transfer_bytes = std::size_t{32} << 10;

void append_record(std::string& run, std::string_view record) {
    const auto length = static_cast<std::uint32_t>(record.size());
    run.append(reinterpret_cast<const char*>(&length), length_bytes).append(record);
}

std::size_t length_at(const char* bytes) {
    std::uint32_t length = 0;
    std::memcpy(&length, bytes, length_bytes);
    return length;
}

class RunReader {
public:
    RunReader(const File& file, std::uint64_t begin, std::uint64_t end) : file_{file}, offset_{begin}, end_{end} {}

    bool advance() {
        if (used_ == buffer_.size() && offset_ == end_) return false;
        record_ = take(length_at(take(length_bytes).data()));
        return true;
    }

    std::string_view record() const { return record_; }

private:
    std::string_view take(std::size_t bytes) {
        if (buffer_.size() - used_ < bytes) {
            buffer_.erase(0, std::exchange(used_, 0));
            const std::size_t kept = buffer_.size();
            const std::size_t wanted = std::min<std::uint64_t>(std::max(bytes, transfer_bytes), end_ - offset_);
            buffer_.resize(kept + wanted);
            if (file_.read_at(offset_, std::span{buffer_}.subspan(kept)) != wanted) fail("{} shrank", file_.name());
            offset_ += wanted;
        }
        used_ += bytes;
        return std::string_view{buffer_}.substr(used_ - bytes, bytes);
    }

    const File& file_;
    std::uint64_t offset_;
    std::uint64_t end_;
    std::string buffer_;
    std::size_t used_ = 0;
    std::string_view record_;
};

}  // namespace

void ExternalSort::add(std::string_view record) {
    if (!pending_.empty() && pending_.size() + length_bytes + record.size() > run_bytes_) spill();
    pending_.reserve(run_bytes_);
    append_record(pending_, record);
}

std::vector<std::string_view> ExternalSort::sorted_pending() const {
    std::vector<std::string_view> records;
    for (std::size_t at = 0; at < pending_.size(); at += length_bytes + records.back().size()) {
        records.emplace_back(pending_.data() + at + length_bytes, length_at(pending_.data() + at));
    }
    std::sort(records.begin(), records.end());
    return records;
}

void ExternalSort::spill() {
    if (!file_) file_ = File::temporary();
    std::string piece;
    for (const std::string_view record : sorted_pending()) {
        append_record(piece, record);
        if (piece.size() < transfer_bytes) continue;
        file_->write(piece);
        piece.clear();
    }
    file_->write(piece);
    run_ends_.push_back(file_->size());
    pending_.clear();
}

void ExternalSort::for_each(const std::function<void(std::string_view)>& visit) {
    if (!file_) {
        for (const std::string_view record : sorted_pending()) visit(record);
        return;
    }
    if (!pending_.empty()) spill();
    const auto later = [](const RunReader* a, const RunReader* b) { return a->record() > b->record(); };
    std::priority_queue<RunReader*, std::vector<RunReader*>, decltype(later)> next{later};
    std::deque<RunReader> readers;
    std::uint64_t begin = 0;
    for (const std::uint64_t end : run_ends_) {
        RunReader& reader = readers.emplace_back(*file_, std::exchange(begin, end), end);
        if (reader.advance()) next.push(&reader);
    }
    while (!next.empty()) {
        RunReader* reader = next.top();
        next.pop();
        visit(reader->record());
        if (reader->advance()) next.push(reader);
    }
}

}  // namespace sluice
