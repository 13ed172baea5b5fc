#include "base/unpack.hpp"

#include <algorithm>
#include <set>

#include "base/archive_reader.hpp"
#include "base/byte_stream.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

constexpr int max_archive_depth = 4;
constexpr std::int64_t max_archive_members = 1'000'000;
constexpr std::string_view empty_zip_mark = "PK\5\6";

std::optional<ArchiveReader::Format> archive_format_of(const InputPath& input) {
    constexpr std::size_t tar_mark_at = 257;
    std::string start;
    try {
        start = read_start(input.open(), tar_mark_at + 8);
    } catch (const Error&) {
        return std::nullopt;
    }
    const std::string_view mark = std::string_view{start}.substr(std::min(tar_mark_at, start.size()));
    if (mark.starts_with("ustar") && mark.find('\0') != std::string_view::npos) return ArchiveReader::Format::tar;
    if (start.starts_with("PK\3\4") || start.starts_with(empty_zip_mark)) return ArchiveReader::Format::zip;
    return std::nullopt;
}

// Office programs save zip files.
bool marks_spreadsheet(std::string_view member) {
    return member == "xl/workbook.xml" || member == "xl/workbook.bin" || member == "META-INF/manifest.xml";
}

bool marks_document(std::string_view member) {
    return member == "word/document.xml" || member == "ppt/presentation.xml";
}

// The path up to its first hidden name, if it has one.
std::string_view hidden_part_of(std::string_view path) {
    for (std::string_view rest = path; !rest.empty();) {
        const std::string_view name = take_until(rest, '/');
        if (name.starts_with('.') && name != "." && name != "..") return {path.data(), name.data() + name.size()};
    }
    return {};
}

// Unpacks one file that the user gave or that a folder holds. The limits are for it and all archives in it together.
class Unpacker {
public:
    Unpacker(const InputPath& input, const File& file, std::optional<File>& copies, const Tick& tick)
        : name_{input.name}, copies_{copies}, tick_{tick}, allowance_{file} {
        if (!input.is_private) stamp_ = stamp_of(file);
    }

    void add(InputPath input, int depth, std::vector<InputPath>& inputs) {
        tick_(0);
        const auto format = input.passed_over.empty() ? archive_format_of(input) : std::nullopt;
        if (!format) return inputs.push_back(std::move(input));
        if (depth == max_archive_depth) {
            fail("{} has archives within archives deeper than the limit of {}; unpack it first", name_,
                 max_archive_depth);
        }
        // A zip file is read from its end.
        if (const File file = input.open(); format == ArchiveReader::Format::zip && !is_plain(file)) {
            input.member = ArchiveMember{.place = input.place()};
            copy(*open_stream(file), input);
            return add(std::move(input), depth + 1, inputs);
        }
        std::vector<InputPath> members = members_of(input, *format);
        std::stable_sort(members.begin(), members.end(), is_listed_before);
        for (InputPath& member : members) add(std::move(member), depth + 1, inputs);
    }

private:
    // As paths compare, name by name.
    static bool is_listed_before(const InputPath& a, const InputPath& b) {
        const auto weight = [](char c) { return c == '/' ? -1 : static_cast<std::uint8_t>(c); };
        return std::ranges::lexicographical_compare(a.name, b.name, {}, weight, weight);
    }

    std::vector<InputPath> members_of(const InputPath& archive, ArchiveReader::Format format) {
        using Kind = ArchiveReader::Entry::Kind;
        const File file = archive.open();
        // libarchive takes an empty zip file for a damaged one.
        if (file.first_bytes(4) == empty_zip_mark) return {};
        ArchiveReader reader{file, format, tick_};
        std::vector<InputPath> members;
        std::set<std::string> hidden_folders;
        const auto pass_over = [&](std::string_view path, const char* reason) {
            members.push_back({.name = fmt::format("{}:{}", archive.name, path), .path = "", .passed_over = reason});
        };
        while (const auto entry = reader.next()) {
            count(*entry);
            if (format == ArchiveReader::Format::zip && marks_spreadsheet(entry->path))
                fail("{} is a spreadsheet or another office file; save it as CSV", archive.name);
            if (format == ArchiveReader::Format::zip && marks_document(entry->path))
                return {{.name = archive.name, .path = "", .passed_over = "it is a document"}};
            const std::string_view hidden = hidden_part_of(entry->path);
            if (entry->kind == Kind::folder || hidden == entry->path) continue;
            if (!hidden.empty()) {
                if (hidden_folders.emplace(hidden).second) pass_over(hidden, "it is a hidden folder");
            } else if (entry->kind != Kind::file) {
                pass_over(entry->path, entry->kind == Kind::link ? "it is a link" : "it is a pipe or a device");
            } else {
                members.push_back(member_of(archive, *entry, reader));
            }
        }
        return members;
    }

    void count(const ArchiveReader::Entry& entry) {
        if (++members_ > max_archive_members)
            fail("{} has more members than the limit of {}; unpack it first", name_, max_archive_members);
        allowance_.require(entry.size);
        // The names are kept in memory.
        allowance_.spend(entry.path.size());
    }

    InputPath member_of(const InputPath& archive, const ArchiveReader::Entry& entry, ByteStream& content) {
        InputPath input{archive.name + ":" + entry.path, archive.path, archive.is_private};
        input.member = {.place = archive.place() + "/" + entry.path,
                        .stamp = stamp_.empty() ? "" : stamp_ + fmt::to_string(members_)};
        if (entry.offset) {
            input.member->offset = *entry.offset + (archive.member ? archive.member->offset : 0);
            input.member->size = entry.size;
        } else {
            copy(content, input);
        }
        return input;
    }

    void copy(ByteStream& content, InputPath& input) {
        if (!copies_) copies_ = File::temporary();
        input.path = copies_->private_path();
        input.is_private = true;
        input.member->offset = copies_->size();
        while (const std::size_t count = content.read(buffer_)) {
            allowance_.spend(count);
            copies_->write({buffer_.data(), count});
            input.member->size += count;
            tick_(0);
        }
    }

    std::string name_;
    std::optional<File>& copies_;
    const Tick& tick_;
    UnpackAllowance allowance_;
    std::string stamp_;
    std::int64_t members_ = 0;
    std::vector<char> buffer_ = std::vector<char>(std::size_t{128} << 10);
};

}  // namespace

bool is_archive(const InputPath& input) {
    return archive_format_of(input).has_value();
}

std::vector<InputPath> unpack(const InputPath& input, std::optional<File>& copies, const Tick& tick) {
    std::vector<InputPath> inputs;
    Unpacker{input, input.open(), copies, tick}.add(input, 0, inputs);
    if (inputs.empty())
        inputs.push_back({.name = input.name, .path = "", .passed_over = "it is an archive without files"});
    return inputs;
}

}  // namespace sluice
