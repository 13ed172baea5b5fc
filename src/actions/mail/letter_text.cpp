#include "actions/mail/letter_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "alerts/wording.hpp"
#include "base/text.hpp"
#include "model/diagnosis.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

constexpr std::size_t letter_width = 78;
// For the groups and statements. With the rest, a letter then fits on two screens of 24 lines.
constexpr std::int64_t letter_body_lines = 32;
constexpr std::size_t most_groups_told = 3;
constexpr std::size_t most_digest_users = 10;

std::int64_t lines_in(std::string_view text) {
    return std::ranges::count(text, '\n');
}

// Empty if there are next to none.
std::string hours_phrase(const UnusedHours& hours) {
    constexpr std::array<std::string_view, 3> units{"GPU-hours", "CPU-hours", "GB-hours of memory"};
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < hours.size(); ++i) {
        if (hours.at(i) >= 0.05) parts.push_back(fmt::format("{} {}", brief_decimal(hours.at(i)), units.at(i)));
    }
    return listing(parts);
}

struct GroupsTotal {
    UnusedHours unused{};
    std::int64_t jobs = 0;

    void add(std::span<const LikeJobs> groups) {
        for (const LikeJobs& group : groups) {
            for (std::size_t i = 0; i < unused.size(); ++i) unused.at(i) += group.unused.at(i);
            jobs += std::ssize(group.jobs);
        }
    }
    std::string left() const {
        const std::string hours = hours_phrase(unused);
        return hours.empty() ? "" : fmt::format(", which left {} unused", hours);
    }
};

std::string quoted_name(std::string_view name) {
    const std::string_view start = first_characters(name, 40);
    return fmt::format("\"{}{}\"", start, start.size() < name.size() ? "..." : "");
}

std::string group_name(const LikeJobs& group) {
    const KeptJob& first = *group.jobs.front();
    if (first.name.empty()) return "jobs such as " + first.id;
    const bool is_same = std::ranges::all_of(group.jobs, [&](const KeptJob* job) { return job->name == first.name; });
    return quoted_name(first.name) + (is_same ? "" : " and the like");
}

// Such as "5000 tasks of array 17, started 7 Mar to 9 Mar".
std::string which_jobs(const LikeJobs& group, const Zone& zone) {
    const KeptJob* worst = group.faults.front().jobs.front();
    const JobAmount& hours = group.faults.front().remark->hours;
    for (const KeptJob* job : group.faults.front().jobs) worst = hours(*job) > hours(*worst) ? job : worst;
    const bool is_array = std::ranges::all_of(
        group.jobs, [&](const KeptJob* job) { return job->is_task() && job->order.number == worst->order.number; });
    const std::size_t count = group.jobs.size();
    std::string which = count == 1 ? "job " + worst->id
                        : is_array ? fmt::format("{} tasks of array {}", count, worst->order.number)
                                   : fmt::format("{} jobs such as {}", count, worst->id);
    const auto [first, last] = std::ranges::minmax(group.jobs, {}, &KeptJob::start);
    const auto day = [&](const KeptJob* job) { return std::string{trim(zone.format(job->start, "%e %b"))}; };
    if (first->start == 0) return which;
    return fmt::format("{}, started {}{}", which, day(first), day(first) == day(last) ? "" : " to " + day(last));
}

std::string group_heading(const LikeJobs& group, const Zone& zone) {
    const KeptJob& first = *group.jobs.front();
    const bool is_one = group.jobs.size() == 1;
    std::string text = first.name.empty() ? "Without a name" : group_name(group);
    if (!first.cluster().empty()) text += " on " + first.cluster();
    if (!first.partition.empty()) text += fmt::format(" ({})", first.partition);
    text += ": " + which_jobs(group, zone);
    std::vector<std::string> size;
    if (first.nodes > 1) size.push_back(count_of(first.nodes, "node"));
    if (first.gpus > 0) size.push_back(count_of(first.gpus, "GPU"));
    if (first.cores > 0) size.push_back(count_of(first.cores, "core"));
    if (group.has_one_size() && !size.empty()) text += fmt::format(", {}with {}", is_one ? "" : "each ", listing(size));
    const std::string hours = hours_phrase(group.unused);
    return text + (hours.empty() ? "." : fmt::format(". {} left {} unused.", is_one ? "It" : "They", hours));
}

// If all the jobs have the same diagnosis, its remedy is more exact than the general advice.
const std::string& advice_for(const LikeJobs::Fault& fault) {
    const std::string& remedy = fault.jobs.front()->remedy;
    const bool is_shared = fault.remark->topic == Remark::Topic::gpus && fault.remark->vagueness > 2 &&
                           !remedy.empty() &&
                           std::ranges::all_of(fault.jobs, [&](const KeptJob* job) { return job->remedy == remedy; });
    return is_shared ? remedy : fault.remark->advice;
}

// `given` has the advice that the letter holds already.
std::string group_text(const LikeJobs& group, const Zone& zone, std::set<std::string>& given) {
    std::string text = "\n" + letter_paragraph(group_heading(group, zone));
    std::set<std::string_view> changes;
    for (const LikeJobs::Fault& fault : group.faults) {
        const std::string some =
            fault.jobs.size() < group.jobs.size() ? fmt::format("in {} of them, ", fault.jobs.size()) : "";
        std::string point = as_sentence(some + fault.remark->fact(fault.jobs));
        const bool is_major = changes.insert(fault.remark->change).second && changes.size() <= 3;
        if (is_major && given.insert(advice_for(fault)).second) point += " " + advice_for(fault);
        text += letter_paragraph(point, "  * ", "    ");
    }
    const std::int64_t killed = group.count_in_state("OUT_OF_MEMORY");
    if (killed > 0 && killed < std::ssize(group.jobs))
        text += fmt::format("  * {} of them ran out of memory, and would need more than before.\n", killed);
    if (group.sbatch.empty()) return text;
    const bool ran_out = killed + group.count_in_state("TIMEOUT") > 0;
    // Not indented, since sbatch ignores an indented #SBATCH.
    return fmt::format("{}This would have {} for {}; a larger job needs more:\n{}\n", text,
                       ran_out ? "done as well" : "been enough", group.jobs.size() == 1 ? "it" : "each of them",
                       join(group.sbatch, "\n"));
}

std::string statement_text(const Remark& remark) {
    std::string text = "\n" + letter_paragraph(remark.statement);
    for (const std::string& command : remark.commands) text += fmt::format("    {}\n", printable(command));
    return text;
}

std::string rest_text(std::span<const LikeJobs> groups) {
    if (groups.empty()) return "";
    GroupsTotal total;
    total.add(groups);
    std::vector<std::string> changes;
    for (const LikeJobs& group : groups) {
        for (const LikeJobs::Fault& fault : group.faults) {
            if (!is_listed(changes, fault.remark->change)) changes.push_back(fault.remark->change);
        }
    }
    return "\n" + letter_paragraph(fmt::format("Not shown: {}{}. There it would help to {}.",
                                               count_of(total.jobs, "more job"), total.left(), listing(changes)));
}

// Null if a group has more to gain.
const Remark* leading_statement(const LetterContent& content) {
    if (content.statements.empty()) return nullptr;
    const Remark* most = std::ranges::max(content.statements, {}, &Remark::gpu_hours);
    return content.groups.empty() || weight_of({most->gpu_hours, 0, 0}) > content.groups.front().weight ? most
                                                                                                        : nullptr;
}

}  // namespace

const std::string& LetterContent::first_change() const {
    const Remark* statement = leading_statement(*this);
    return (statement ? statement : groups.front().faults.front().remark)->change;
}

std::string letter_paragraph(std::string_view text, std::string_view first, std::string_view indent) {
    const std::string shown = printable(text);
    std::string lines;
    std::string line{first};
    bool has_word = false;
    for (std::string_view rest = shown; !rest.empty(); has_word = true) {
        const std::string_view word = take_until(rest, ' ');
        if (has_word && line.size() + 1 + word.size() > letter_width) {
            lines.append(line).push_back('\n');
            line = indent;
        } else if (has_word) {
            line += ' ';
        }
        line += word;
    }
    return lines + line + "\n";
}

std::string letter_text(const LetterContent& content, const Zone& zone) {
    const Remark* leading = leading_statement(content);
    std::string text =
        "\n" + letter_paragraph(fmt::format("The one change that would help most: {}{}.", content.first_change(),
                                            leading ? "" : " in " + group_name(content.groups.front())));
    std::string statements;
    for (const Remark* remark : content.statements) (remark == leading ? text : statements) += statement_text(*remark);
    std::set<std::string> given;
    std::size_t told = 0;
    for (; told < std::min(content.groups.size(), most_groups_told); ++told) {
        const std::string more = group_text(content.groups[told], zone, given);
        if (told > 0 && lines_in(text) + lines_in(more) + lines_in(statements) > letter_body_lines) break;
        text += more;
    }
    return text + rest_text(std::span{content.groups}.subspan(told)) + statements;
}

std::string digest_text(const std::map<std::string, std::vector<LikeJobs>>& by_user, const Zone& zone) {
    GroupsTotal all;
    std::vector<std::pair<std::string, GroupsTotal>> users;
    for (const auto& [user, groups] : by_user) {
        all.add(groups);
        users.emplace_back(user, GroupsTotal{}).second.add(groups);
    }
    std::ranges::stable_sort(users, std::greater{}, [](const auto& entry) { return weight_of(entry.second.unused); });
    std::string text =
        "\n" +
        letter_paragraph(fmt::format("We found room to improve in {} of {}{}.", count_of(all.jobs, "job"),
                                     count_of(std::ssize(users), "user"), all.left())) +
        "\n";
    for (std::size_t i = 0; i < std::min(users.size(), most_digest_users); ++i) {
        const auto& [user, total] = users[i];
        const LikeJobs& first = by_user.at(user).front();
        text += letter_paragraph(
            fmt::format("{}: {}{}. It would help most to {} in {} ({}).", user, count_of(total.jobs, "job"),
                        total.left(), first.faults.front().remark->change, group_name(first), which_jobs(first, zone)),
            "  * ", "    ");
    }
    if (users.size() > most_digest_users)
        text += fmt::format("  * And {} more, with less to gain.\n", users.size() - most_digest_users);
    return text;
}

}  // namespace sluice
