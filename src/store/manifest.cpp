#include "store/manifest.hpp"

#include <xxhash.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/numbers.hpp"

namespace sluice {
namespace {

constexpr std::string_view first_word = "sluice-store ";
constexpr std::string_view last_word = "checksum ";

template <class Seg, class Visit>
void segment_keys(Seg& segment, Visit visit) {
    visit("rows", segment.rows);
    visit("bytes", segment.bytes);
    visit("xxh3", segment.checksum);
    visit("since", segment.reach.least);
    visit("until", segment.reach.most);
    visit("open", segment.open_rows);
    visit("first", segment.first_start);
    visit("submit_min", segment.submits.least);
    visit("submit_max", segment.submits.most);
    visit("start_min", segment.starts.least);
    visit("start_max", segment.starts.most);
    visit("deflated", segment.is_deflated);
    visit("settled", segment.is_settled);
    visit("digest", segment.digest);
    visit("fields", segment.fields);
}

std::string spelt(Maybe value) {
    return value ? fmt::to_string(*value) : "";
}

std::string spelt(const std::string& text) {
    return text;
}

std::string spelt(const std::vector<std::string>& names) {
    return join(names, ",");
}

Maybe integer(std::string_view text) {
    std::int64_t value = 0;
    return read_whole_text(text, value) ? Maybe{value} : std::nullopt;
}

template <class T>
void read_value(std::string_view text, T& value) {
    if constexpr (std::is_same_v<T, Maybe>) {
        value = integer(text);
    } else if constexpr (std::is_integral_v<T>) {
        value = static_cast<T>(integer(text).value_or(0));
    } else if constexpr (std::is_same_v<T, std::string>) {
        value = text;
    } else {
        value = comma_list(text);
    }
}

Segment parse_segment(std::string_view words, const std::string& manifest) {
    Segment segment;
    segment.name = take_until(words, ' ');
    if (contains(segment.name, "/")) fail("{} names a segment outside the store", manifest);
    while (!words.empty()) {
        std::string_view value = take_until(words, ' ');
        const std::string_view key = take_until(value, '=');
        segment_keys(segment, [&](std::string_view name, auto& member) {
            if (name == key) read_value(value, member);
        });
    }
    return segment;
}

}  // namespace

std::int64_t Manifest::rows() const {
    std::int64_t total = 0;
    for (const Segment& segment : segments) total += segment.rows;
    return total;
}

void Manifest::add_fetched(const std::string& clusters, Window window) {
    std::vector<Window>& windows = fetched[clusters];
    std::erase_if(windows, [&](const Window& other) {
        if (other.end < window.start || window.end < other.start) return false;
        window = {std::min(window.start, other.start), std::max(window.end, other.end)};
        return true;
    });
    windows.insert(
        std::find_if(windows.begin(), windows.end(), [&](const Window& each) { return each.start > window.end; }),
        window);
}

std::string checksum_of(std::string_view bytes) {
    return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

std::string format_manifest(const Manifest& manifest) {
    std::string text = fmt::format("{}{}\ngeneration {}\ndeflate {:d}\n", first_word, store_version,
                                   manifest.generation, manifest.deflates);
    for (const Segment& segment : manifest.segments) {
        text += "segment " + segment.name;
        segment_keys(segment, [&](std::string_view key, const auto& value) {
            text += fmt::format(" {}={}", key, spelt(value));
        });
        text += '\n';
    }
    for (const auto& [piece, records] : manifest.records_read) text += fmt::format("read {} {}\n", piece, records);
    for (const auto& [clusters, windows] : manifest.fetched) {
        for (const Window& window : windows)
            text += fmt::format("fetched {} {} {}\n", clusters, window.start, window.end);
    }
    return fmt::format("{}{}{}\n", text, last_word, checksum_of(text));
}

Manifest parse_manifest(std::string_view text, const std::string& name) {
    const std::size_t end = text.rfind(last_word);
    if (end == std::string_view::npos || !text.starts_with(first_word) ||
        text.substr(end + last_word.size()) != checksum_of(text.substr(0, end)) + '\n') {
        fail(
            "{} is damaged or was edited: its checksum is wrong; restore the store from a backup, or ingest into a new "
            "one",
            name);
    }
    text = text.substr(first_word.size(), end - first_word.size());
    if (const std::string_view version = take_line(text); integer(version) != store_version) {
        fail("{} has version {} of the store format; it needs a newer sluice", name, excerpt(version));
    }
    Manifest manifest;
    while (!text.empty()) {
        std::string_view words = take_line(text);
        const std::string_view kind = take_until(words, ' ');
        const auto number = [&] { return integer(take_until(words, ' ')).value_or(0); };
        if (kind == "generation") {
            manifest.generation = number();
        } else if (kind == "deflate") {
            manifest.deflates = number() != 0;
        } else if (kind == "segment") {
            manifest.segments.push_back(parse_segment(words, name));
        } else if (kind == "read") {
            const std::string piece{take_until(words, ' ')};
            manifest.records_read[piece] = number();
        } else if (kind == "fetched") {
            const std::string clusters{take_until(words, ' ')};
            manifest.fetched[clusters].push_back({number(), number()});
        } else {
            fail("{} has a line {} that this release does not know; it needs a newer sluice", name, excerpt(kind));
        }
    }
    return manifest;
}

}  // namespace sluice
