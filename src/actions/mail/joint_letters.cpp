#include "actions/mail/joint_letters.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace sluice {
namespace {

// A filter's own words may name other accounts.
constexpr std::string_view filtered_note = "Our checks looked only at some of the jobs.";

}  // namespace

void JointLetters::add(const Finding& finding, std::vector<DueLetter> due, const std::vector<std::string>& admins) {
    sections_.insert(finding.section);
    has_filters_ |= !finding.filters.empty();
    for (const Letter& letter : finding.letters) remarks_[letter.user].push_back(&letter.remark);
    for (DueLetter& each : due) {
        std::vector<Part>& parts = due_[each.letter->user];
        parts.push_back({std::move(each), finding.filters, admins});
    }
}

std::vector<std::string> JointLetters::users() const {
    std::vector<std::string> names;
    names.reserve(due_.size());
    for (const auto& [user, parts] : due_) names.push_back(user);
    return names;
}

// An older letter about the same sections gives way, unless it also has one that this run did not judge.
std::vector<QueuedMail*> JointLetters::take_over_from_older(const std::string& user, Parts& parts) {
    const QueuedMail::State state = parts.front()->due.heading.state;
    std::vector<QueuedMail*> replaced;
    for (QueuedMail& older : delivery_.outbox().messages()) {
        if (!older.is_from_earlier_run || older.kind != QueuedMail::Kind::letter || older.user != user ||
            older.state != state)
            continue;
        const std::vector<const QueuedMail*> told = older.parts_or_itself();
        const auto is_told = [&](const Part* part) {
            const QueuedMail& heading = part->due.heading;
            return std::ranges::any_of(told, [&](const QueuedMail* each) {
                return each->section == heading.section && each->cluster == heading.cluster;
            });
        };
        if (std::ranges::none_of(parts, is_told)) continue;
        if (std::ranges::all_of(told, [&](const QueuedMail* each) { return sections_.contains(each->section); })) {
            replaced.push_back(&older);
        } else {
            std::erase_if(parts, is_told);
        }
    }
    return replaced;
}

LetterContent JointLetters::content_of(const Parts& parts) {
    LetterContent content;
    std::vector<const Remark*> about_jobs;
    for (const Part* part : parts) {
        const Remark& remark = part->due.letter->remark;
        (remark.jobs.empty() ? content.statements : about_jobs).push_back(&remark);
    }
    content.groups = group_like_jobs(about_jobs);
    return content;
}

std::string JointLetters::period() const {
    return fmt::format("the {} to {}", count_of(rules_.days, "day"), trim(zone_.format(rules_.now, "%e %b %Y")));
}

std::string JointLetters::signed_off(std::string_view closing) const {
    return fmt::format(
        "\n{}\n{}\n", letter_paragraph(closing),
        settings_.signature.empty() ? "Reply to this message if you would like help." : settings_.signature);
}

Body JointLetters::body_of(const Parts& parts, const LetterContent& content, const std::string& greeting,
                           const std::string& closing) const {
    Body body = Body::of_text(
        fmt::format("{}\n{}{}{}", greeting, settings_.opening.empty() ? "" : "\n" + settings_.opening + "\n",
                    letter_text(content, zone_),
                    signed_off(fmt::format(
                        "This is about jobs that ran in {}. The command \"sluice JOBID\" shows how one of them did.{}",
                        period(), closing))));
    std::set<std::string> filters;
    for (const Part* part : parts) filters.insert(part->filters);
    const bool is_whole = filters.size() == 1;
    filters.erase("");
    if (filters.empty()) return body;
    return body.after_note(fmt::format("{} only the jobs with {}.",
                                       is_whole ? "This message counts" : "Parts of this message count",
                                       printable(join(filters, ", or with "))));
}

void JointLetters::add_admins(QueuedMail& mail, const Parts& parts, const std::string& greeting) const {
    std::map<std::string, Parts> by_admin;
    for (const Part* part : parts) {
        for (const std::string& admin : part->admins) by_admin[admin].push_back(part);
    }
    for (const auto& [admin, theirs] : by_admin) {
        if (!is_listed(mail.admins, admin)) mail.admins.push_back(admin);
        mail.extracts.erase(admin);
        if (theirs.size() < parts.size())
            mail.extracts[admin] = body_of(theirs, content_of(theirs), greeting, "")
                                       .after_note("This copy holds only the sections that list you in admin_emails.")
                                       .text;
    }
}

std::set<std::string> JointLetters::add_contacts(QueuedMail& mail, const Parts& parts) const {
    if (!settings_.copy_contact_after || !rules_.to_users) return {};
    Parts repeated = parts;
    std::erase_if(repeated, [&](const Part* part) { return part->due.earlier < *settings_.copy_contact_after; });
    std::map<std::string, LetterContent> by_contact;
    std::set<std::string> accounts;
    for (LikeJobs& group : content_of(repeated).groups) {
        const std::string contact = settings_.contact_of(group.account());
        if (contact.empty()) continue;
        accounts.insert(group.account());
        by_contact[contact].groups.push_back(std::move(group));
    }
    const bool is_filtered = std::ranges::any_of(repeated, [](const Part* part) { return !part->filters.empty(); });
    for (const auto& [contact, content] : by_contact) {
        std::set<std::string> theirs;
        for (const LikeJobs& group : content.groups) theirs.insert(group.account());
        const std::string why = fmt::format(
            "As the contact of {}, you get this copy of our letter to {}. It holds only the jobs of that account.",
            join(theirs, " and "), mail.user);
        mail.admins.push_back(contact);
        mail.extracts[contact] = fmt::format("Hello,\n\n{}{}{}", letter_paragraph(why), letter_text(content, zone_),
                                             signed_off(fmt::format("This is about jobs that ran in {}. {}", period(),
                                                                    is_filtered ? filtered_note : "")));
    }
    return accounts;
}

void JointLetters::queue_letter(const std::string& user, const std::string& greeting) {
    Parts parts;
    for (const Part& part : due_.at(user)) parts.push_back(&part);
    const std::vector<QueuedMail*> older = take_over_from_older(user, parts);
    if (parts.empty()) return;
    QueuedMail mail;
    mail.state = parts.front()->due.heading.state;
    mail.written = rules_.now;
    mail.user = user;
    std::int64_t earlier = 0;
    for (const Part* part : parts) {
        mail.section += (mail.parts.empty() ? "" : ", ") + part->due.heading.section;
        mail.parts.push_back(part->due.heading);
        earlier = std::max(earlier, part->due.earlier);
    }
    std::string closing =
        earlier > 0 ? fmt::format(" We have sent you {} like this before.", count_of(earlier, "letter")) : "";
    if (rules_.to_admins) {
        if (const auto accounts = add_contacts(mail, parts); !accounts.empty())
            closing += fmt::format(" The contact of {} gets a copy.", join(accounts, " and "));
        add_admins(mail, parts, greeting);
    }
    if (mail.state == QueuedMail::State::none && mail.admins.empty()) return;
    const LetterContent content = content_of(parts);
    mail.subject = "Your jobs: " + content.first_change();
    mail.body = body_of(parts, content, greeting, closing);
    for (std::size_t i = 1; i < older.size(); ++i) delivery_.outbox().remove(*older[i]);
    delivery_.outbox().add(std::move(mail), older.empty() ? nullptr : older.front());
}

void JointLetters::queue_digest(const std::string& account,
                                const std::map<std::string, std::vector<LikeJobs>>& by_user) {
    QueuedMail mail;
    mail.state = QueuedMail::State::waiting;
    mail.written = rules_.now;
    mail.days = rules_.days;
    mail.alert = mail.section = QueuedMail::digest_name;
    mail.user = account;
    if (!delivery_.is_due(mail)) return;
    mail.log_rows = {{{"Users", fmt::to_string(by_user.size())}}};
    mail.subject = "Jobs of the account " + account;
    mail.body = Body::of_text(fmt::format(
        "Hello,\n{}{}", digest_text(by_user, zone_),
        signed_off(fmt::format("You get this as the contact of {}. It is about that account's jobs that ran in {}. {}",
                               account, period(), has_filters_ ? filtered_note : ""))));
    QueuedMail* older = nullptr;
    for (QueuedMail& each : delivery_.outbox().messages()) {
        if (each.is_digest() && each.user == account && each.state == mail.state) older = &each;
    }
    delivery_.outbox().add(std::move(mail), older);
}

void JointLetters::queue_digests(const std::function<void(const std::string&, const std::function<void()>&)>& attempt) {
    if (!settings_.sends_digests || !rules_.to_users || !rules_.to_admins || rules_.is_filtered) return;
    std::map<std::string, std::map<std::string, std::vector<LikeJobs>>> by_account;
    for (const auto& [user, remarks] : remarks_) {
        for (LikeJobs& group : group_like_jobs(remarks)) {
            if (!settings_.contacts.contains(group.account())) continue;
            std::vector<LikeJobs>& own = by_account[group.account()][user];
            own.push_back(std::move(group));
        }
    }
    for (const auto& entry : by_account) attempt(entry.first, [&] { queue_digest(entry.first, entry.second); });
}

}  // namespace sluice
