#include "base/strangers.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/byte_stream.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

// A longer text is not plainly anything.
constexpr std::size_t max_stranger_bytes = std::size_t{256} << 10;

// Lists of words, in lower case.
constexpr std::string_view compression_endings = "gz zst xz bz2";
constexpr std::string_view data_endings = "csv psv tsv json jsonl sacct dump dat log out prom spool h5";
constexpr std::string_view note_names = "readme license licence copying note notes todo changelog";
constexpr std::string_view note_endings = "md rst tex html htm";
constexpr std::string_view script_names = "makefile dockerfile crontab";
constexpr std::string_view script_endings = "sh bash csh sbatch slurm py pl r awk sql ps1 bat cron";
constexpr std::string_view setting_endings = "yaml yml toml ini conf cfg service timer";
constexpr std::string_view checksum_words = "md5 sha1 sha256 sha512 md5sums sha1sums sha256sums sha512sums";
// What a program leaves in place of its output, or the header of a dump without jobs.
constexpr std::string_view complaints = "error fail denied found unable cannot invalid refused jobid";

struct Signature {
    std::string_view start;
    std::string_view reason;
};

constexpr auto signatures = std::to_array<Signature>({
    {"\x89PNG\r\n", "it is an image"},
    {"\xFF\xD8\xFF", "it is an image"},
    {"GIF87a", "it is an image"},
    {"GIF89a", "it is an image"},
    {"%PDF-", "it is a PDF"},
    {"\177ELF", "it is a program"},
});

template <class Test>
bool any_word(std::string_view words, Test test) {
    while (!words.empty()) {
        if (test(take_until(words, ' '))) return true;
    }
    return false;
}

bool is_among(std::string_view words, std::string_view word) {
    return any_word(words, [&](std::string_view each) { return each == word; });
}

// In lower case, and without the ending of a compression.
struct FileName {
    explicit FileName(const std::string& name) : whole{lower(name)} {
        if (is_among(compression_endings, ending())) whole.resize(whole.rfind('.'));
    }

    std::string_view ending() const {
        return contains(whole, ".") ? std::string_view{whole}.substr(whole.rfind('.') + 1) : "";
    }
    std::string_view first_word() const { return std::string_view{whole}.substr(0, whole.find_first_of(".-_ ")); }

    std::string whole;
};

// A line with figures among its cells, whatever stands between those.
bool may_be_record(std::string_view line) {
    // A comment, or a line of a crontab.
    if (line.starts_with('#') || contains(line, " * ")) return false;
    const auto in_cell = [](char c) { return is_letter(c) || is_digit(c) || contains("_-.:/+", {&c, 1}); };
    int cells = 0;
    int figures = 0;
    int tight_gaps = 0;
    for (std::size_t i = 0; i < line.size(); ++i) {
        const bool starts_cell = in_cell(line[i]) && (i == 0 || !in_cell(line[i - 1]));
        cells += starts_cell ? 1 : 0;
        figures += starts_cell && is_digit(line[i]) ? 1 : 0;
        tight_gaps += contains("|,;\t", line.substr(i, 1)) && !line.substr(i + 1).starts_with(' ') ? 1 : 0;
    }
    const bool is_in_columns =
        is_digit(line.front()) && contains(line, "  ") && contains(trim(line.substr(line.find("  "))), "  ");
    return (figures >= 1 && tight_gaps >= 2) || (figures >= 3 && 3 * figures >= cells) || is_in_columns;
}

struct LineCounts {
    explicit LineCounts(std::string_view text) {
        for (int in_a_row = 0; !text.empty();) {
            const std::string_view line = trim(take_line(text));
            if (line.empty()) continue;
            in_a_row = may_be_record(line) ? in_a_row + 1 : 0;
            ++lines;
            records += in_a_row > 0 ? 1 : 0;
            most_in_a_row = std::max(most_in_a_row, in_a_row);
        }
    }

    int lines = 0;
    int records = 0;
    int most_in_a_row = 0;
};

// A README may show a few records, and a script may have a line that looks like one.
bool may_hold_records(std::string_view text) {
    const LineCounts counts{text};
    // The last two tests are for sacct's YAML and JSON, which give a record many lines.
    return 3 * counts.records > counts.lines || counts.most_in_a_row >= 10 || contains(text, " job_id: ") ||
           contains(text, "\"job_id\": ");
}

// Sentences, and nothing like a table or a program's complaint.
bool is_prose(std::string_view text) {
    const std::string small = lower(text);
    if (LineCounts{text}.records > 0 || text.find_first_of("|\t{<") != std::string_view::npos ||
        contains(text, "- -") || any_word(complaints, [&](std::string_view word) { return contains(small, word); }))
        return false;
    int words = 0;
    int plain_words = 0;
    while (!text.empty()) {
        for (std::string_view line = take_line(text); !line.empty();) {
            const std::string_view word = take_until(line, ' ');
            words += word.empty() ? 0 : 1;
            plain_words += !word.empty() && word.find_first_of("0123456789=_/") == std::string_view::npos ? 1 : 0;
        }
    }
    return words >= 2 && 3 * plain_words >= 2 * words && contains(small, " ");
}

// What the name, or the first line, says that a text is.
std::string_view declared_kind(const FileName& name, std::string_view text) {
    if (text.starts_with("#!") || is_among(script_endings, name.ending()) || is_among(script_names, name.first_word()))
        return "it is a script";
    if (is_among(note_names, name.first_word()) || is_among(note_endings, name.ending())) return "it is a document";
    if (is_among(setting_endings, name.ending())) return "it holds settings";
    if (is_among(checksum_words, name.ending()) || is_among(checksum_words, name.first_word()))
        return "it holds checksums";
    return "";
}

std::string_view kind_of_stranger(const FileName& name, const File& file) {
    const std::string start = read_start(file, 1024);
    for (const Signature& signature : signatures) {
        if (start.starts_with(signature.start)) return signature.reason;
    }
    if (name.ending() == "svg" && contains(start, "<svg")) return "it is an image";
    const std::string_view declared = declared_kind(name, without_bom(start));
    // A digit in the name may be a month's or a node's.
    const bool may_be_note =
        (name.ending().empty() || name.ending() == "txt") && std::ranges::none_of(name.whole, is_digit);
    if (declared.empty() && !may_be_note) return "";
    std::string text = read_start(file, max_stranger_bytes);
    if (text.size() == max_stranger_bytes || text.find('\0') != std::string::npos) return "";
    std::ranges::replace(text, '\r', '\n');
    if (!declared.empty()) return may_hold_records(without_bom(text)) ? "" : declared;
    return is_prose(without_bom(text)) ? "it is a document" : "";
}

}  // namespace

std::string why_no_records(const InputPath& input) {
    const FileName name{input.file_name()};
    if (is_among(data_endings, name.ending())) return "";
    try {
        return std::string{kind_of_stranger(name, input.open())};
    } catch (const Error&) {
        return "";
    }
}

}  // namespace sluice
