#include "actions/mail/outbox.hpp"

#include <absl/strings/escaping.h>

#include <array>
#include <filesystem>
#include <map>

#include <algorithm>
#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/output.hpp"
#include "base/precautions.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view outbox_header = "sluice outbox 1";
constexpr std::array<std::string_view, 5> kind_names{"notice", "letter", "copy", "report", "post"};
constexpr std::array<std::string_view, 5> state_names{"none", "unconfirmed", "waiting", "sending", "sent"};

constexpr std::array<std::pair<std::string_view, std::int64_t QueuedMail::*>, 3> number_fields{
    {{"written", &QueuedMail::written}, {"days", &QueuedMail::days}, {"tries", &QueuedMail::tries}}};
constexpr std::array<std::pair<std::string_view, std::string QueuedMail::*>, 6> text_fields{
    {{"alert", &QueuedMail::alert},
     {"section", &QueuedMail::section},
     {"cluster", &QueuedMail::cluster},
     {"user", &QueuedMail::user},
     {"subject", &QueuedMail::subject},
     {"admin-in-doubt", &QueuedMail::admin_in_doubt}}};

// A line for each value, with C's escapes, so that no text can pass for another line.
std::string lines_of(const QueuedMail& mail) {
    std::string text;
    const auto add = [&](std::string_view key, std::string_view value) {
        if (!value.empty()) text += fmt::format("{} {}\n", key, absl::Utf8SafeCEscape({value.data(), value.size()}));
    };
    add("kind", kind_names.at(static_cast<std::size_t>(mail.kind)));
    add("state", state_names.at(static_cast<std::size_t>(mail.state)));
    for (const auto& [key, field] : number_fields) add(key, fmt::to_string(mail.*field));
    for (const auto& [key, field] : text_fields) add(key, mail.*field);
    for (const std::string& partition : mail.partitions) add("partition", partition);
    for (const std::string& admin : mail.admins) add("admin", admin);
    for (const JobAttempt& job : mail.jobs) add("job", fmt::format("{} {} {}", job.number, job.start, job.id));
    for (const LogRow& row : mail.log_rows) {
        text += "row\n";
        for (const auto& [name, value] : row) add("cell", fmt::format("{}\t{}", name, value));
    }
    add("text", mail.body.text);
    add("html", mail.body.html);
    for (const auto& [admin, extract] : mail.extracts) add("extract", fmt::format("{}\t{}", admin, extract));
    return text;
}

std::string file_text_of(const QueuedMail& mail) {
    std::string text = fmt::format("{}\n{}", outbox_header, lines_of(mail));
    for (const QueuedMail& part : mail.parts) text += "part\n" + lines_of(part);
    return text + "end\n";
}

template <class Enum, std::size_t size>
bool read_name(const std::array<std::string_view, size>& names, std::string_view name, Enum& value) {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found != names.end()) value = static_cast<Enum>(found - names.begin());
    return found != names.end();
}

bool read_field(QueuedMail& mail, std::string_view key, std::string_view value) {
    if (key == "kind") return read_name(kind_names, value, mail.kind);
    if (key == "state") return read_name(state_names, value, mail.state);
    for (const auto& [name, field] : number_fields) {
        if (key != name) continue;
        mail.*field = parse_digits(value).value_or(-1);
        return mail.*field >= 0 && mail.*field < std::int64_t{1} << 40;
    }
    for (const auto& [name, field] : text_fields) {
        if (key != name) continue;
        mail.*field = value;
        return true;
    }
    if (key == "partition") {
        mail.partitions.emplace_back(value);
    } else if (key == "admin" && !bare_address(value).empty()) {
        mail.admins.emplace_back(value);
    } else if (key == "job") {
        const Maybe number = parse_digits(take_until(value, ' '));
        const Maybe start = parse_digits(take_until(value, ' '));
        if (!number || !start) return false;
        mail.jobs.push_back({std::string{value}, *number, *start});
    } else if (key == "extract") {
        const std::string admin{take_until(value, '\t')};
        mail.extracts[admin] = value;
    } else if (key == "row") {
        mail.log_rows.emplace_back();
    } else if (key == "cell" && !mail.log_rows.empty()) {
        const std::string_view name = take_until(value, '\t');
        mail.log_rows.back().emplace_back(name, value);
    } else if (key == "text" || key == "html") {
        (key == "text" ? mail.body.text : mail.body.html) = value;
    } else {
        return false;
    }
    return true;
}

QueuedMail read_queued_mail(const std::string& path) {
    const std::string content = read_file_if_there(path, std::uint64_t{256} << 20);
    std::string_view rest = content;
    if (take_line(rest) != outbox_header)
        fail("{} is not in version 1 of the outbox's format; use the sluice that wrote it, or remove it", path);
    QueuedMail mail;
    for (int number = 2;; ++number) {
        std::string_view line = take_line(rest);
        if (line == "end") return mail;
        if (line == "part") {
            mail.parts.emplace_back();
            continue;
        }
        const std::string_view key = take_until(line, ' ');
        std::string value;
        if (!absl::CUnescape({line.data(), line.size()}, &value) ||
            !read_field(mail.parts.empty() ? mail : mail.parts.back(), key, value))
            fail("{}, line {}: the message is damaged and cannot be sent; mend or remove the file", path, number);
    }
}

}  // namespace

std::vector<const QueuedMail*> QueuedMail::parts_or_itself() const {
    if (parts.empty()) return {this};
    std::vector<const QueuedMail*> all(parts.size());
    std::ranges::transform(parts, all.begin(), [](const QueuedMail& part) { return &part; });
    return all;
}

std::string QueuedMail::description() const {
    const std::string name{kind_names.at(static_cast<std::size_t>(kind))};
    if (kind == Kind::post) return "the post to " + printable(alert);
    if (kind == Kind::report) return fmt::format("the report {} to {}", excerpt(subject), join(admins, ", "));
    if (state == State::none || state == State::sent)
        return fmt::format("the copy to {} of {}'s mail about {}", join(admins, ", "), printable(section),
                           printable(user));
    return fmt::format("the {} of {} to {}", name, printable(section), printable(user));
}

std::string Outbox::folder_in(const std::string& root) {
    return fs::path{root} / "outbox";
}

Outbox::Outbox(const std::string& root, bool is_dry_run, std::vector<std::string>& problems)
    : folder_{folder_in(root)}, is_dry_run_{is_dry_run} {
    require_no_planted_folder(folder_);
    std::map<std::int64_t, std::string> files;
    std::error_code error;
    for (fs::directory_iterator each{folder_, error}; !error && each != fs::directory_iterator{};
         each.increment(error)) {
        const fs::path& path = each->path();
        const Maybe number = parse_digits(path.stem().string());
        if (number && path == path_of(*number)) files[*number] = path;
        // The draft of a run that was killed.
        std::error_code ignored;
        if (!is_dry_run && path.filename().string().starts_with('.') && path.stem().extension() == ".mail")
            fs::remove(path, ignored);
    }
    if (error && error != std::errc::no_such_file_or_directory) {
        if (!is_dry_run) fail("cannot read {}: {}", folder_, error.message());
        problems.push_back(fmt::format("what waits in {} is not shown: {}", folder_, error.message()));
    }
    for (const auto& [number, path] : files) {
        last_number_ = number;
        try {
            QueuedMail& mail = messages_.emplace_back(read_queued_mail(path));
            mail.number = number;
            mail.is_from_earlier_run = true;
        } catch (const Error& problem) {
            problems.emplace_back(problem.what());
        }
    }
}

std::string Outbox::path_of(std::int64_t number) const {
    return fs::path{folder_} / fmt::format("{:06}.mail", number);
}

QueuedMail& Outbox::add(QueuedMail mail, QueuedMail* replaced) {
    mail.number = replaced ? replaced->number : ++last_number_;
    if (replaced) mail.tries = replaced->tries;
    save(mail);
    if (!replaced) return messages_.emplace_back(std::move(mail));
    return *replaced = std::move(mail);
}

void Outbox::save(const QueuedMail& mail) const {
    if (is_dry_run_) return;
    std::error_code error;
    fs::create_directories(folder_, error);
    if (error) fail("cannot write {}: {}; check violation-logs-path", folder_, error.message());
    replace_file(path_of(mail.number), file_text_of(mail), Output::Path::own);
}

void Outbox::remove(const QueuedMail& mail) {
    const std::int64_t number = mail.number;
    std::error_code error;
    if (!is_dry_run_) fs::remove(path_of(number), error);
    if (error) fail("cannot remove {}: {}", path_of(number), error.message());
    messages_.remove_if([&](const QueuedMail& each) { return each.number == number; });
}

}  // namespace sluice
