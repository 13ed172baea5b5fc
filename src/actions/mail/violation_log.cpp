#include "actions/mail/violation_log.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include <map>
#include "base/byte_stream.hpp"
#include "base/csv.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/output.hpp"
#include "base/precautions.hpp"
#include "base/text.hpp"
#include "base/time_reader.hpp"
#include "base/utf16.hpp"
#include "model/partition_list.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t max_log_bytes = std::uint64_t{256} << 20;

void make_folder(const fs::path& folder) {
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) fail("cannot make {}: {}; check violation-logs-path", folder.string(), error.message());
}

fs::path folder_of(const std::string& root, const Finding& finding) {
    fs::path folder = fs::path{root} / finding.log_folder;
    require_no_planted_folder(folder);
    return folder;
}

// JDS writes month/day/year. A spreadsheet drops the zeros and seconds, and may add AM or PM.
Maybe parse_sent(std::string_view text, TimeReader& times) {
    if (text.size() > 4 && parse_digits(text.substr(0, 4))) return times.seconds(text);
    const std::string_view month = take_until(text, '/');
    const std::string_view day = take_until(text, '/');
    const std::string_view year = take_until(text, ' ');
    const Maybe hour = parse_digits(take_until(text, ':'));
    const std::string_view rest = take_until(text, ' ');
    const bool is_pm = equal_ignoring_case(text, "PM");
    if (!hour || year.size() != 4 || !(text.empty() || is_pm || equal_ignoring_case(text, "AM"))) return std::nullopt;
    const std::int64_t hour_of_day = text.empty() ? *hour : *hour % 12 + (is_pm ? 12 : 0);
    return times.seconds(fmt::format("{}-{}-{} {}:{}", year, month, day, hour_of_day, rest));
}

std::size_t place_of(const std::vector<std::string>& header, std::string_view name) {
    const auto is_it = [&](const std::string& each) { return folded(each) == folded(name); };
    return static_cast<std::size_t>(std::find_if(header.begin(), header.end(), is_it) - header.begin());
}

}  // namespace

bool is_safe_user_name(std::string_view user) {
    const auto is_safe = [](char c) {
        return is_letter(c) || is_digit(c) || static_cast<std::uint8_t>(c) >= 0x80 || contains("._-+@$", {&c, 1});
    };
    return !user.empty() && user.size() <= 200 && user[0] != '.' && user[0] != '-' &&
           std::all_of(user.begin(), user.end(), is_safe);
}

void require_safe_user_name(std::string_view user) {
    if (!is_safe_user_name(user)) fail("the name is not safe in an address or as a file's name");
}

std::vector<std::string> users_with_history(const std::string& folder) {
    std::vector<std::string> users;
    for (const std::string& path : fs::exists(folder) ? list_files({folder}) : std::vector<std::string>{}) {
        if (path.ends_with(".csv") && fs::path{path}.parent_path() == folder) users.push_back(fs::path{path}.stem());
    }
    return users;
}

ViolationLog::ViolationLog(const std::string& root, const Finding& finding, const std::string& user, const Zone& zone)
    : path_{folder_of(root, finding) / (user + ".csv")},
      intent_path_{fs::path{path_}.replace_filename("." + user + ".intent")},
      user_{user},
      cluster_{finding.cluster},
      partitions_{partition_list(finding.partitions, "ALL-PARTITIONS")},
      zone_{zone},
      content_{as_utf8(read_file_if_there(path_, max_log_bytes), path_)},
      intent_{read_file_if_there(intent_path_, max_log_bytes)} {
    parse(content_.ends_with(intent_) ? content_ : content_ + intent_);
}

void ViolationLog::parse(std::string_view text) {
    TimeReader times{zone_};
    std::vector<std::string> cells;
    require_text(path_, text);
    text = without_bom(text);
    int first_unread = 0;
    for (int number = 1; !text.empty(); ++number) {
        const std::string_view line = take_line(text);
        if (line.find_first_not_of(" \t\",;") == std::string_view::npos) continue;
        if (contains(folded(line), "emailsent")) {
            delimiter_ = contains(line, ";") ? ';' : contains(line, "\t") ? '\t' : ',';
            split_quoted(line, {&delimiter_, 1}, header_);
            continue;
        }
        if (header_.empty()) {
            if (first_unread == 0) first_unread = number;
            continue;
        }
        split_quoted(line, {&delimiter_, 1}, cells);
        const auto cell = [&](std::string_view name) -> const std::string& {
            if (place_of(header_, name) >= std::min(cells.size(), header_.size()) || cells.size() > header_.size()) {
                fail("{}, line {}: the row does not fit the header, or lacks {}; mend or remove it", path_, number,
                     name);
            }
            return cells[place_of(header_, name)];
        };
        if (place_of(header_, "Start") < header_.size()) attempts_.emplace(cell("JobID"), cell("Start"));
        const auto holds = [&](std::string_view name, const std::string& value) {
            return printable(cell(name)) == printable(value);
        };
        if (!cluster_.empty() && !(holds("Cluster", cluster_) && holds("Alert-Partitions", partitions_))) continue;
        const Maybe sent = parse_sent(cell("Email-Sent"), times);
        if (!sent) {
            fail("{}, line {}: Email-Sent is {}, not a time such as 12/25/2026 08:00:00", path_, number,
                 excerpt(cell("Email-Sent")));
        }
        times_sent_.insert(*sent);
    }
    if (header_.empty() && first_unread > 0) {
        fail("{}, line {}: expected a UTF-8 header with Email-Sent; mend or remove the file", path_, first_unread);
    }
}

// Under the file's own header, whatever columns an earlier version gave it.
std::string ViolationLog::text_for(const std::vector<LogRow>& rows, std::int64_t now) const {
    const std::string_view line_end = contains(content_, "\r\n") ? "\r\n" : "\n";
    std::string text{content_.empty() || content_.ends_with('\n') ? "" : line_end};
    const auto append_line = [&](const std::vector<std::string>& cells) {
        for (const std::string& cell : cells) {
            if (&cell != &cells.front()) text += delimiter_;
            append_csv_cell(text, printable(cell), delimiter_);
        }
        text += line_end;
    };
    std::vector<std::string> header = header_;
    for (LogRow row : rows) {
        row.emplace_back("Email-Sent", zone_.format(now, "%m/%d/%Y %H:%M:%S"));
        if (header.empty()) {
            for (const auto& [name, value] : row) header.push_back(name);
            append_line(header);
        }
        std::vector<std::string> cells(header.size() + 1);
        for (const auto& [name, value] : row) cells[place_of(header, name)] = value;
        cells.pop_back();
        append_line(cells);
    }
    return text;
}

void ViolationLog::require_columns(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
        if (!header_.empty() && place_of(header_, name) == header_.size()) {
            fail("{} has no column {}; mend or remove the file", path_, name);
        }
    }
}

bool ViolationLog::has_attempt(const LogRow& row) const {
    require_columns({"JobID", "Start"});
    std::map<std::string, std::string> cells{row.begin(), row.end()};
    return attempts_.contains({cells["JobID"], cells["Start"]});
}

std::vector<LogRow> ViolationLog::labelled(std::vector<LogRow> rows) const {
    for (LogRow& row : rows)
        row.insert(row.begin(), {{"User", user_}, {"Cluster", cluster_}, {"Alert-Partitions", partitions_}});
    return rows;
}

void ViolationLog::intend(const std::vector<LogRow>& rows, std::int64_t now) {
    require_columns({"Cluster", "Alert-Partitions", "Email-Sent"});
    intent_ = text_for(rows, now);
    make_folder(fs::path{path_}.parent_path());
    replace_file(intent_path_, intent_, Output::Path::own);
}

void ViolationLog::commit() {
    if (!content_.ends_with(intent_)) replace_file(path_, content_ += intent_, Output::Path::own);
    withdraw();
}

void ViolationLog::withdraw() {
    std::error_code error;
    fs::remove(intent_path_, error);
    if (error) fail("cannot remove {}: {}", intent_path_, error.message());
    intent_.clear();
}

std::string lock_path(const std::string& root) {
    return fs::path{root} / ".lock";
}

File lock_violation_logs(const std::string& root) {
    using namespace std::chrono_literals;
    make_folder(root);
    File lock = File::open(lock_path(root), O_RDWR | O_CREAT | O_NOFOLLOW);
    const auto deadline = std::chrono::steady_clock::now() + 10min;
    while (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK && errno != EINTR) fail("cannot lock {}: {}", lock.name(), system_reason());
        if (std::chrono::steady_clock::now() > deadline) fail("another run has held {} for ten minutes", lock.name());
        std::this_thread::sleep_for(50ms);
    }
    return lock;
}

}  // namespace sluice
