#include "store/directory.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/error.hpp"

namespace sluice {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(std::size_t) == 8);

// Far above what the writer stages.
constexpr std::size_t max_dataset_bytes = std::size_t{256} << 20;

void put_field(std::string& bytes, std::string_view field) {
    const std::size_t size = field.size();
    bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(field);
}

template <class Words>
void put_list(std::string& bytes, const std::vector<Words>& list) {
    static_assert(std::has_unique_object_representations_v<Words>);
    put_field(bytes, {reinterpret_cast<const char*>(list.data()), list.size() * sizeof(Words)});
}

// Each field is its length in a word, and that many bytes.
class DirectoryFields {
public:
    DirectoryFields(std::string_view bytes, std::string_view file) : rest_{bytes}, file_{file} {}

    bool at_end() const { return rest_.empty(); }
    void require(bool is_sound) const {
        if (!is_sound) fail_damaged(file_, "is damaged: its directory is impossible");
    }

    std::string_view take() {
        std::size_t size = 0;
        require(rest_.size() >= sizeof size);
        std::memcpy(&size, rest_.data(), sizeof size);
        require(rest_.size() - sizeof size >= size);
        const std::string_view field = rest_.substr(sizeof size, size);
        rest_.remove_prefix(sizeof size + size);
        return field;
    }

    template <class Words>
    void take_one(Words& words) {
        const std::string_view field = take();
        require(field.size() == sizeof words);
        std::memcpy(&words, field.data(), sizeof words);
    }

    template <class Words>
    void take_list(std::vector<Words>& list) {
        const std::string_view field = take();
        require(field.size() % sizeof(Words) == 0);
        list.resize(field.size() / sizeof(Words));
        if (!field.empty()) std::memcpy(list.data(), field.data(), field.size());
    }

private:
    std::string_view rest_;
    std::string_view file_;
};

bool is_possible(const DatasetEntry& entry) {
    using Encoding = DatasetEntry::Encoding;
    const DatasetEntry::Shape& shape = entry.shape;
    if (shape.width > 8 || !std::has_single_bit(shape.width) || shape.encoding > Encoding::ranged ||
        std::max(shape.count, shape.block_values) > max_dataset_bytes / shape.width)
        return false;
    std::size_t begin = 0;
    for (const Block& block : entry.blocks) {
        if (block.end <= begin || block.end > shape.count || block.bytes > max_dataset_bytes) return false;
        const std::size_t values = block.end - std::exchange(begin, block.end);
        if (shape.encoding == Encoding::plain ? block.bytes != values * shape.width : values > shape.block_values)
            return false;
    }
    const bool has_values = shape.encoding == Encoding::plain || shape.encoding == Encoding::deflated;
    return begin == (has_values ? shape.count : 0) &&
           (entry.first_texts.empty() || entry.first_texts.size() == entry.blocks.size());
}

}  // namespace

void fail_damaged(std::string_view file, std::string_view what) {
    fail("{} {}; restore it from a backup, or ingest into a new store", file, what);
}

DirectoryWriter::DirectoryWriter(const std::vector<std::size_t>& chunk_ends) {
    put_list(bytes_, chunk_ends);
}

void DirectoryWriter::add(std::string_view table, std::string_view name, const DatasetEntry& entry) {
    std::string body;
    put_list(body, std::vector{entry.shape});
    put_list(body, entry.blocks);
    put_list(body, entry.ranges);
    put_list(body, entry.first_texts);
    for (const std::string_view field : {table, name, std::string_view{body}}) put_field(bytes_, field);
}

void SegmentDirectory::read(std::string_view bytes, std::string_view file) {
    file_ = file;
    DirectoryFields fields{bytes, file};
    fields.take_list(chunk_ends_);
    fields.require(std::is_sorted(chunk_ends_.begin(), chunk_ends_.end()));
    datasets_.clear();
    while (!fields.at_end()) datasets_.push_back({fields.take(), fields.take(), fields.take()});
}

bool SegmentDirectory::find(std::string_view table, std::string_view name, DatasetEntry& entry) const {
    const auto found = std::find_if(datasets_.begin(), datasets_.end(),
                                    [&](const Listed& each) { return each.name == name && each.table == table; });
    if (found == datasets_.end()) return false;
    DirectoryFields fields{found->body, file_};
    fields.take_one(entry.shape);
    fields.take_list(entry.blocks);
    fields.take_list(entry.ranges);
    fields.take_list(entry.first_texts);
    fields.require(is_possible(entry) && (entry.ranges.empty() || entry.ranges.size() == chunk_ends_.size()));
    return true;
}

}  // namespace sluice
