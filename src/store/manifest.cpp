#include "store/manifest.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "store/packing.hpp"

namespace sluice {
namespace {

constexpr std::string_view first_word = "sluice-store ";
constexpr std::string_view last_word = "checksum ";
constexpr std::string_view remedy = "restore the store from a backup, or ingest into a new one";
// Far above any store's, and low enough that no sum over a manifest overflows.
constexpr std::int64_t largest_count = std::int64_t{1} << 40;

template <class SomeSegment, class Visit>
void segment_keys(SomeSegment& segment, Visit visit) {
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
    visit("directory_offset", segment.directory_offset);
    visit("directory_bytes", segment.directory_bytes);
    visit("directory_xxh3", segment.directory_checksum);
    visit("derivation", segment.derivation);
    visit("threads_per_core", segment.threads_per_core);
    visit("fields", segment.fields);
}

std::string manifest_text(Maybe value) {
    return value ? fmt::to_string(*value) : "";
}

std::string manifest_text(const std::string& text) {
    return text;
}

std::string manifest_text(const std::vector<std::string>& names) {
    return join(names, ",");
}

// Takes the words of one line in turn.
class Words {
public:
    Words(std::string_view text, const std::string& manifest) : text_{text}, manifest_{manifest} {}

    std::string_view word() { return take_until(text_, ' '); }
    std::int64_t time() { return integer(word()); }
    std::int64_t count(std::int64_t least = 0) { return count_in(word(), least); }

    Segment segment() {
        Segment segment;
        segment.name = word();
        if (contains(segment.name, "/")) fail("{} names a segment outside the store", manifest_);
        while (!text_.empty()) {
            std::string_view value = word();
            const std::string_view key = take_until(value, '=');
            segment_keys(segment, [&](std::string_view name, auto& member) {
                if (name == key) read(value, member);
            });
        }
        return segment;
    }

private:
    [[noreturn]] void refuse(std::string_view text) const {
        fail("{} holds {} where no such value can stand; {}", manifest_, excerpt(text), remedy);
    }

    std::int64_t integer(std::string_view text) const {
        std::int64_t value = 0;
        if (!read_whole_text(text, value)) refuse(text);
        return value;
    }

    std::int64_t count_in(std::string_view text, std::int64_t least) const {
        const std::int64_t value = integer(text);
        if (value < least || value > largest_count) refuse(text);
        return value;
    }

    void read(std::string_view text, Maybe& time) const { time = text.empty() ? Maybe{} : integer(text); }
    void read(std::string_view text, std::int64_t& number) const { number = count_in(text, 0); }
    void read(std::string_view text, bool& flag) const { flag = count_in(text, 0) != 0; }
    static void read(std::string_view text, std::string& value) { value = text; }
    static void read(std::string_view text, std::vector<std::string>& names) { names = comma_list(text); }

    std::string_view text_;
    const std::string& manifest_;
};

// `windows` are in order, and no two meet.
void add_window(std::vector<Window>& windows, Window window) {
    std::erase_if(windows, [&](const Window& other) {
        if (other.end < window.start || window.end < other.start) return false;
        window = {std::min(window.start, other.start), std::max(window.end, other.end)};
        return true;
    });
    windows.insert(
        std::find_if(windows.begin(), windows.end(), [&](const Window& each) { return each.start > window.end; }),
        window);
}

// Takes `cut` out of them.
void remove_window(std::vector<Window>& windows, Window cut) {
    for (const Window& window : std::exchange(windows, {})) {
        if (window.start < cut.start) windows.push_back({window.start, std::min(window.end, cut.start)});
        if (window.end > cut.end) windows.push_back({std::max(window.start, cut.end), window.end});
    }
}

std::string lines_of(std::string_view kind, const std::map<std::string, std::vector<Window>>& by_clusters) {
    std::string text;
    for (const auto& [clusters, windows] : by_clusters) {
        for (const Window& window : windows)
            text += fmt::format("{} {} {} {}\n", kind, clusters, window.start, window.end);
    }
    return text;
}

}  // namespace

std::int64_t Manifest::rows() const {
    std::int64_t total = 0;
    for (const Segment& segment : segments) total += segment.rows;
    return total;
}

void Manifest::add_fetched(const std::string& clusters, Window window) {
    add_window(fetched[clusters], window);
    remove_window(partly_fetched[clusters], window);
}

void Manifest::add_partly_fetched(const std::string& clusters, Window window) {
    add_window(partly_fetched[clusters], window);
    for (const Window& whole : fetched[clusters]) remove_window(partly_fetched[clusters], whole);
}

void Manifest::add_covered(const std::string& piece, Window window) {
    Window& known = covered.try_emplace(piece, window).first->second;
    const bool meets = known.start <= window.end && window.start <= known.end;
    known = meets ? Window{std::min(known.start, window.start), std::max(known.end, window.end)} : window;
}

bool Manifest::has_partial_view(const std::optional<Window>& window) const {
    const auto meets = [&](const Window& each) {
        return !window || (each.start < window->end && window->start < each.end);
    };
    return std::ranges::any_of(partly_fetched,
                               [&](const auto& entry) { return std::ranges::any_of(entry.second, meets); });
}

std::string checksum_text(std::uint64_t checksum) {
    return fmt::format("{:016x}", checksum);
}

std::string checksum_of(std::string_view bytes) {
    return checksum_text(block_checksum(bytes));
}

std::string format_manifest(const Manifest& manifest) {
    std::string text = fmt::format("{}{}\ngeneration {}\ndeflate {:d}\n", first_word, store_version,
                                   manifest.generation, manifest.settings.deflates);
    if (const Maybe threads = manifest.settings.threads_per_core)
        text += fmt::format("threads_per_core {}\n", *threads);
    for (const Segment& segment : manifest.segments) {
        text += "segment " + segment.name;
        segment_keys(segment, [&](std::string_view key, const auto& value) {
            text += fmt::format(" {}={}", key, manifest_text(value));
        });
        text += '\n';
    }
    for (const auto& [piece, records] : manifest.records_read) text += fmt::format("read {} {}\n", piece, records);
    for (const auto& [piece, window] : manifest.covered)
        text += fmt::format("covered {} {} {}\n", piece, window.start, window.end);
    text += lines_of("fetched", manifest.fetched) + lines_of("partly_fetched", manifest.partly_fetched);
    return fmt::format("{}{}{}\n", text, last_word, checksum_of(text));
}

Manifest parse_manifest(std::string_view text, const std::string& name) {
    const std::size_t end = text.rfind(last_word);
    if (end == std::string_view::npos || !text.starts_with(first_word) ||
        text.substr(end + last_word.size()) != checksum_of(text.substr(0, end)) + '\n') {
        fail("{} is damaged or was edited: its checksum is wrong; {}", name, remedy);
    }
    text = text.substr(first_word.size(), end - first_word.size());
    if (const std::string_view version = take_line(text); version != "1" && version != fmt::to_string(store_version)) {
        fail("{} has version {} of the store format; it needs a newer sluice", name, excerpt(version));
    }
    Manifest manifest;
    while (!text.empty()) {
        Words words{take_line(text), name};
        const std::string_view kind = words.word();
        if (kind == "generation") {
            manifest.generation = words.count();
        } else if (kind == "deflate") {
            manifest.settings.deflates = words.count() != 0;
        } else if (kind == "threads_per_core") {
            manifest.settings.threads_per_core = words.count(1);
        } else if (kind == "segment") {
            manifest.segments.push_back(words.segment());
        } else if (kind == "read") {
            const std::string piece{words.word()};
            manifest.records_read[piece] = words.count(all_records);
        } else if (kind == "covered") {
            const std::string piece{words.word()};
            manifest.covered[piece] = {words.time(), words.time()};
        } else if (kind == "fetched" || kind == "partly_fetched") {
            const std::string clusters{words.word()};
            auto& by_clusters = kind == "fetched" ? manifest.fetched : manifest.partly_fetched;
            by_clusters[clusters].push_back({words.time(), words.time()});
        } else {
            fail("{} has a line {} that this release does not know; it needs a newer sluice", name, excerpt(kind));
        }
    }
    return manifest;
}

}  // namespace sluice
