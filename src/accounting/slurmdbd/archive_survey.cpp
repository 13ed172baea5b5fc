#include "accounting/slurmdbd/archive_survey.hpp"

#include <tuple>

#include "base/error.hpp"
#include "base/time_reader.hpp"

namespace sluice {
namespace {

constexpr std::size_t start_bytes = 8192;
// slurmdbd cuts at the end of an hour, day or month of its zone, which is always the end of a quarter of an hour.
constexpr std::int64_t cut_s = hour_s / 4;
// It also cuts wherever a file has this many records.
constexpr std::uint64_t full_file_records = 50'000;

// From "..._archive_2026-03-01T00:00:00_2026-03-31T23:59:59", whatever a copy has made of the colons.
std::pair<Maybe, Maybe> period_in_name(std::string_view path, const Zone& zone) {
    constexpr std::string_view mark = "_archive_";
    const std::size_t at = path.rfind(mark);
    if (at == std::string_view::npos || contains(path.substr(at), "/")) return {};
    std::string digits;
    std::copy_if(path.begin() + at, path.end(), std::back_inserter(digits), is_digit);
    if (digits.size() < 28) return {};
    const auto time = [&](std::size_t first) {
        std::string stamp = "####-##-##T##:##:##";
        for (char& c : stamp) c = c == '#' ? digits[first++] : c;
        return TimeReader{zone}.seconds(stamp);
    };
    return {time(0), time(14)};
}

// The ids that have no name, for one warning in all.
struct Nameless {
    std::set<std::int64_t> ids;

    void add_line(std::string& lines, std::int64_t id, const std::string& name) {
        if (name.empty()) {
            ids.insert(id);
        } else {
            lines += fmt::format("{} {}\n", id, name);
        }
    }

    void warn(std::vector<std::string>& warnings, std::string_view noun, std::string_view effect,
              std::string_view command) const {
        if (ids.empty()) return;
        warnings.push_back(
            fmt::format("the archives have {} without a name, such as {}, so {}; add the output of `{}` "
                        "to the input",
                        count_of(std::ssize(ids), noun), *ids.begin(), effect, command));
    }
};

}  // namespace

ArchiveSurvey::Role ArchiveSurvey::take(const InputPath& input, const File& file) {
    const std::string head = read_start(file, start_bytes);
    if (!looks_like_archive(head)) {
        if (!names_.take(file, head)) return Role::none;
        last_table_ = input.name;
        return Role::companion;
    }
    ArchiveFile archive{file, [&](std::uint64_t /*bytes*/) { tick_(0); }};
    const std::uint64_t type = archive.header().type;
    if (type == ArchiveHeader::jobs) {
        survey_jobs(archive);
        return Role::jobs;
    }
    if (type == ArchiveHeader::steps) {
        survey_steps(input, file.size(), archive);
    } else if (type != ArchiveHeader::events && type != ArchiveHeader::suspensions) {
        of_other_types_.push_back(input.name);
    }
    return Role::companion;
}

void ArchiveSurvey::survey_jobs(ArchiveFile& archive) {
    JobFile& jobs = jobs_.emplace_back();
    jobs.cluster = archive.header().cluster;
    std::set<std::pair<std::uint32_t, std::uint32_t>> users;
    while (archive.next()) {
        users.emplace(archive.number(ArchiveField::uid), archive.number(ArchiveField::association));
        jobs.qos.insert(archive.number(ArchiveField::qos));
        archive.for_each_tres(ArchiveField::alloc_tres, [&](auto id, auto /*count*/) { jobs.tres.insert(id); });
        const std::int64_t start = archive.number(ArchiveField::start);
        if (start == 0) continue;
        jobs.indexes.add(archive.db_index());
        jobs.times.add(start);
        jobs.times.add(std::max(start, archive.number(ArchiveField::end)));
    }
    jobs.users.assign(users.begin(), users.end());
    jobs.qos.erase(0);
}

void ArchiveSurvey::survey_steps(const InputPath& input, std::uint64_t size, ArchiveFile& archive) {
    const ArchiveHeader& header = archive.header();
    const bool is_cut_by_end = header.protocol >= v23_02;
    Span<std::uint64_t> indexes;
    Span<std::int64_t> times;
    while (archive.next()) {
        indexes.add(archive.db_index());
        if (const std::int64_t time = archive.number(is_cut_by_end ? ArchiveField::end : ArchiveField::start))
            times.add(time);
    }
    if (times.most == 0) return;
    StepArchive steps{
        input, size, header.written, times.least / cut_s * cut_s, (times.most / cut_s + 1) * cut_s - 1, is_cut_by_end};
    // A name that does not fit the content is of another zone.
    const auto [from, to] = period_in_name(input.name, zone_);
    const bool is_named = from && to && *from <= times.least && times.most <= *to;
    if (is_named) steps.to = *to;
    // The name begins at the first row's start, which says nothing of when the file before was cut.
    if (is_named && !is_cut_by_end) steps.from = *from;
    const bool is_full = header.records == full_file_records;
    if (is_full && !is_cut_by_end) steps.to = times.most - 1;
    steps_[header.cluster].push_back({steps, indexes, is_named, is_full});
}

// A file that is cut by End reaches back to the cut before its first end, which is a midnight if all cuts are. The
// rows of one cut that fill several files are in no order of End, so they count only if the last file is there.
void ArchiveSurvey::widen_to_cuts(std::vector<StepFile>& files) const {
    const auto is_at_midnight = [&](const StepFile& file) { return (zone_.to_wall(file.archive.to) + 1) % day_s == 0; };
    const bool are_days = std::all_of(files.begin(), files.end(), [&](const StepFile& file) {
        return !file.archive.is_cut_by_end || !file.is_named || is_at_midnight(file);
    });
    const std::int64_t unit_s = are_days ? day_s : hour_s;
    std::set<std::int64_t> whole_cuts;
    for (const StepFile& file : files) {
        if (!file.is_full) whole_cuts.insert(file.archive.to);
    }
    for (StepFile& file : files) {
        StepArchive& steps = file.archive;
        if (!steps.is_cut_by_end) continue;
        if (file.is_named) steps.from = zone_.to_epochs(zone_.to_wall(steps.from) / unit_s * unit_s).first;
        steps.covers_its_time = whole_cuts.contains(steps.to);
    }
}

std::vector<StepArchive> ArchiveSurvey::steps_for(const JobFile& jobs) {
    std::vector<StepArchive> chosen;
    for (const StepFile& steps : steps_[jobs.cluster]) {
        if (!jobs.times.meets({steps.archive.from, steps.archive.to + 1})) continue;
        chosen.push_back(steps.archive);
        chosen.back().may_hold_steps = jobs.indexes.meets(steps.indexes);
    }
    std::sort(chosen.begin(), chosen.end(), [](const StepArchive& a, const StepArchive& b) {
        return std::tie(a.from, a.input.place()) < std::tie(b.from, b.input.place());
    });
    return chosen;
}

void ArchiveSurvey::warn_of_unused(std::vector<std::string>& warnings) const {
    if (jobs_.empty() && !last_table_.empty())
        warnings.push_back(fmt::format("{} is a table of names, which only slurmdbd's archives need", last_table_));
    if (!of_other_types_.empty()) {
        warnings.push_back(fmt::format("left out {} of neither jobs nor steps, such as {}",
                                       count_of(std::ssize(of_other_types_), "archive"), of_other_types_.front()));
    }
    for (const auto& [cluster, files] : steps_) {
        const auto is_of_cluster = [&name = cluster](const JobFile& jobs) { return jobs.cluster == name; };
        if (std::any_of(jobs_.begin(), jobs_.end(), is_of_cluster)) continue;
        warnings.push_back(fmt::format("{} holds steps, which count only beside the archives of their jobs",
                                       files.front().archive.input.name));
    }
}

std::vector<ArchiveLayout> ArchiveSurvey::finish(std::vector<std::string>& warnings) {
    warn_of_unused(warnings);
    for (auto& [cluster, files] : steps_) widen_to_cuts(files);
    std::vector<ArchiveLayout> layouts;
    Nameless users, qos, tres;
    for (JobFile& jobs : jobs_) {
        ArchiveLayout& layout = layouts.emplace_back();
        layout.steps = steps_for(jobs);
        std::map<std::int64_t, std::string> names;
        for (const auto& [uid, association] : std::exchange(jobs.users, {})) {
            tick_(0);
            std::string& name = names[uid];
            if (name.empty()) name = names_.user(uid, jobs.cluster, association);
        }
        for (const auto& [uid, name] : names) users.add_line(layout.users, uid, name);
        for (const std::int64_t id : jobs.qos) qos.add_line(layout.qos, id, names_.qos(id));
        for (const std::int64_t id : names_.gpu_usage_ids()) jobs.tres.insert(id);
        for (const std::int64_t id : jobs.tres) tres.add_line(layout.tres, id, names_.tres(id));
    }
    users.warn(warnings, "uid", "the number stands for the user", "getent passwd");
    qos.warn(warnings, "QOS id", "the number stands for the QOS", "sacctmgr -P show qos format=ID,Name");
    tres.warn(warnings, "TRES id", "the GPUs of some jobs are unknown", "sacctmgr -P show tres");
    return layouts;
}

}  // namespace sluice
