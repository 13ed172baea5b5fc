#include "accounting/text/jobcomp_scanner.hpp"

#include <fmt/format.h>

#include <array>
#include <map>
#include <utility>

#include "accounting/job_assembler.hpp"
#include "accounting/text/line_window.hpp"

namespace sluice {
namespace {

constexpr std::size_t npos = std::string_view::npos;
// Before Slurm 24.05.2, a record was cut to this size with its line end, and the next one followed at once.
constexpr std::size_t cut_record_bytes = 1023;

struct Key {
    std::string_view text;
    Field field;
};

// What stands between the two values that are free text, Name and WorkDir.
constexpr std::array<Key, 8> middle_keys{{{" JobState=", Field::state},
                                          {" Partition=", Field::partition},
                                          {" TimeLimit=", Field::time_limit_raw},
                                          {" StartTime=", Field::start},
                                          {" EndTime=", Field::end},
                                          {" NodeList=", Field::node_list},
                                          {" NodeCnt=", Field::nnodes},
                                          {" ProcCnt=", Field::ncpus}}};

bool take_prefix(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

std::string_view take_value(std::string_view& text, std::string_view end = " ") {
    const std::string_view word = text.substr(0, text.find(end));
    text.remove_prefix(word.size());
    return word == "(null)" ? "" : word;
}

bool begins_record(std::string_view text) {
    return take_prefix(text, "JobId=") && take_digits(text) && text.starts_with(" UserId=");
}

bool take_middle(std::string_view& text, Cells& cells) {
    for (const Key& key : middle_keys) {
        if (!take_prefix(text, key.text)) return false;
        cells[key.field] = take_value(text);
    }
    return take_prefix(text, " WorkDir=");
}

std::string_view value_in(std::string_view words, std::string_view key, std::string_view end = " ") {
    const std::size_t at = words.rfind(key);
    words.remove_prefix(at == npos ? words.size() : at + key.size());
    return take_value(words, end);
}

std::string_view in_tres(std::string_view tres, std::string_view key) {
    while (!tres.empty()) {
        std::string_view entry = take_until(tres, ',');
        if (take_prefix(entry, key)) return entry;
    }
    return {};
}

class JobcompScanner {
public:
    JobcompScanner(const ScanSource& source, const Tick& tick, const TakeJob& take)
        : lines_{source.file, source.layout.data_offset, tick}, jobs_{source, take} {}

    ScanResult run();

private:
    void add_records(std::string_view text, std::uint64_t offset);
    std::string_view cut(std::string_view record);
    void read_tail(std::string_view tail);
    void spell_as_sacct();

    LineWindow lines_;
    JobAssembler jobs_;
    Cells cells_;
    std::string id_;
    std::map<std::string, std::string, std::less<>> resized_at_;  // by the number of a job that still runs
};

ScanResult JobcompScanner::run() {
    std::string record;
    std::uint64_t offset = 0;
    while (lines_.next()) {
        const std::string_view line = lines_.record();
        const bool is_new = begins_record(trim(line));
        if (!is_new && !record.empty() && record.size() < max_line_bytes) {
            record.append("\n").append(line);
        } else {
            add_records(record, offset);
            record = is_new ? line.substr(line.find('J')) : trim(line);
            offset = lines_.offset();
        }
        if (contains(line, " DerivedExitCode=") || !begins_record(record)) {
            add_records(record, offset);
            record.clear();
        }
    }
    add_records(record, offset);
    return jobs_.finish();
}

void JobcompScanner::add_records(std::string_view text, std::uint64_t offset) {
    while (!text.empty()) {
        const bool is_cut = text.size() > cut_record_bytes && begins_record(text.substr(cut_record_bytes));
        const std::string_view record = text.substr(0, is_cut ? cut_record_bytes : npos);
        if (const std::string_view problem = cut(record); !problem.empty()) {
            jobs_.reject(offset, fmt::format("{}: {}", problem, excerpt(record)));
        } else {
            spell_as_sacct();
            jobs_.add(cells_, offset);
            if (lines_.lacks_newline()) jobs_.doubt_last_value(offset, jobs_.id_field());
        }
        text.remove_prefix(record.size());
        offset += record.size();
    }
}

// Gives the problem, if there is one.
std::string_view JobcompScanner::cut(std::string_view record) {
    constexpr std::string_view broken = "the record is cut short or lacks a key";
    if (!begins_record(record)) return "the line is no record of a job completion log";
    cells_ = {};
    const std::size_t name = record.find(" Name=");
    if (name == npos) return broken;
    const std::string_view head = record.substr(0, name);
    const std::string_view user = value_in(head, " UserId=");
    cells_[Field::job_id_raw] = value_in(head, "JobId=");
    cells_[Field::user] = user.starts_with('(') ? "" : user.substr(0, user.rfind('('));
    record.remove_prefix(name + std::string_view{" Name="}.size());

    // A name can hold keys, so the middle is where all of its keys follow each other.
    std::optional<std::string_view> after_middle;
    for (auto at = record.find(middle_keys[0].text); at != npos; at = record.find(middle_keys[0].text, at + 1)) {
        std::string_view rest = record.substr(at);
        Cells cells = cells_;
        if (!take_middle(rest, cells)) continue;
        if (after_middle) return "the keys stand twice, as if a newline were missing";
        cells_ = cells;
        cells_[Field::job_name] = record.substr(0, at);
        after_middle = rest;
    }
    const std::size_t tail = after_middle ? after_middle->rfind(" ReservationName=") : npos;
    if (!after_middle || tail == npos || !contains(after_middle->substr(tail), " DerivedExitCode=")) return broken;
    read_tail(after_middle->substr(tail));
    return cells_[Field::submit].empty() ? broken : "";
}

void JobcompScanner::read_tail(std::string_view tail) {
    cells_[Field::alloc_tres] = value_in(tail, " Tres=", " Account=");
    cells_[Field::account] = value_in(tail, " Account=", " QOS=");
    cells_[Field::qos] = value_in(tail, " QOS=", " WcKey=");
    cells_[Field::cluster] = value_in(tail, " Cluster=");
    cells_[Field::submit] = value_in(tail, " SubmitTime=");
    cells_[Field::eligible] = value_in(tail, " EligibleTime=");
    cells_[Field::exit_code] = value_in(tail, " ExitCode=");

    const std::string_view task = value_in(tail, " ArrayTaskId=");
    const std::string_view component = value_in(tail, " HetJobOffset=");
    if (!task.empty() && task != "4294967294") {
        id_.assign(value_in(tail, " ArrayJobId=")).append("_").append(task);
    } else if (!component.empty()) {
        id_.assign(value_in(tail, " HetJobId=")).append("+").append(component);
    } else {
        id_ = cells_[Field::job_id_raw];
    }
    cells_[Field::job_id] = id_;
}

void JobcompScanner::spell_as_sacct() {
    // A run is logged when it ends, so one that is pending again was requeued.
    if (cells_[Field::state] == "PENDING") cells_[Field::state] = "REQUEUED";
    if (cells_[Field::node_list].empty()) {
        const std::string_view request = std::exchange(cells_[Field::alloc_tres], {});
        cells_[Field::node_list] = "None assigned";
        cells_[Field::ncpus] = in_tres(request, "cpu=");
        cells_[Field::nnodes] = in_tres(request, "node=");
        cells_[Field::req_mem] = in_tres(request, "mem=");
        cells_[Field::elapsed_raw] = "0";
    }
    // slurmdbd gives what follows a resize a new Submit, which tells the parts apart. The log keeps the first.
    if (const auto resized = resized_at_.find(cells_[Field::job_id_raw]); resized != resized_at_.end()) {
        if (resized->second == cells_[Field::start]) {
            cells_[Field::submit] = cells_[Field::eligible] = cells_[Field::start];
        }
        resized_at_.erase(resized);
    }
    if (cells_[Field::state] == "RESIZING") resized_at_.emplace(cells_[Field::job_id_raw], cells_[Field::end]);
}

}  // namespace

std::optional<Layout> recognize_jobcomp(const File& /*file*/, std::string_view start, const LayoutHint& hint) {
    const auto offset = find_below_title(start, hint, [](std::string_view text) { return begins_record(trim(text)); });
    if (!offset) return std::nullopt;
    // A damaged first record is no title, and must be counted.
    const bool has_title = !contains(lower(start.substr(0, *offset)), "time=");
    return Layout{comma_list("JobID,JobIDRaw,Cluster,User,Account,Partition,QOS,JobName,NodeList,State,Submit,Eligible,"
                             "Start,End,TimelimitRaw,NCPUS,NNodes,AllocTRES,ReqMem,ExitCode"),
                  "", has_title ? *offset : 0};
}

ScanResult scan_jobcomp(const ScanSource& source, ByteRange /*range*/, const Tick& tick, const TakeJob& take) {
    return JobcompScanner{source, tick, take}.run();
}

}  // namespace sluice
