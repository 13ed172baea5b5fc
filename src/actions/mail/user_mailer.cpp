#include "actions/mail/user_mailer.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

QueuedMail blank_mail(QueuedMail::Kind kind, const Finding& finding, const MailRules& rules) {
    QueuedMail mail;
    mail.kind = kind;
    mail.written = rules.now;
    mail.days = rules.days;
    mail.alert = finding.alert;
    mail.section = finding.section;
    mail.cluster = finding.cluster;
    mail.partitions = finding.partitions;
    mail.subject = finding.subject;
    return mail;
}

}  // namespace

UserMailer::UserMailer(const Section& site, const Zone& zone, MailRules rules, MailSender& sender)
    : site_{site}, zone_{zone}, rules_{rules}, sender_{sender}, directory_{site, sender.is_dry_run()} {
    [[maybe_unused]] const LetterSettings checked{site, zone};
    if (!directory_.problem().empty())
        sender.note_warning("LDAP is not asked in this dry run: " + directory_.problem());
}

void UserMailer::close() {
    if (!delivery_) return;
    held_back_ = delivery_->held_back();
    waiting_ = std::ssize(delivery_->outbox().messages());
    snoozed_users_ = delivery_->snoozed_users();
    joint_.reset();
    delivery_.reset();
}

std::string UserMailer::greeting_for(const std::string& user) {
    std::string problem;
    std::string greeting = is_safe_user_name(user) ? directory_.greeting_for(user, problem) : "Hello,";
    if (!problem.empty()) sender_.note_warning("users are greeted without their names: " + problem);
    return greeting;
}

QueuedMail UserMailer::compose(QueuedMail::Kind kind, const Finding& finding, Letter letter, const Template& text,
                               const std::vector<std::string>& admins) {
    QueuedMail mail = blank_mail(kind, finding, rules_);
    mail.state = rules_.to_users ? QueuedMail::State::waiting : QueuedMail::State::none;
    mail.user = letter.user;
    mail.log_rows = std::move(letter.log_rows);
    if (rules_.to_admins) mail.admins = admins;

    letter.tags["GREETING"] = greeting_for(mail.user);
    std::set<std::string> unfilled;
    mail.body = text.fill(letter.tags, unfilled);
    // The figures and ranks in it are true of those jobs alone.
    if (kind == QueuedMail::Kind::letter && !finding.filters.empty())
        mail.body =
            mail.body.after_note(fmt::format("This message counts only the jobs with {}.", printable(finding.filters)));
    for (const std::string& tag : unfilled) {
        sender_.note_warning(
            fmt::format("{}: {} has no value for <{}>, so it stays in the text", text.path(), finding.name(), tag));
    }
    return mail;
}

bool UserMailer::is_held_back(DueLetter& due) {
    const QueuedMail& letter = due.heading;
    if (delivery_->snoozes(letter)) return true;
    try {
        if (!delivery_->is_due(letter)) {
            delivery_->note_held_back();
            return true;
        }
        const Repeats repeats = delivery_->repeats(letter);
        due.earlier = repeats.in_a_row;
        backed_off_ += repeats.backs_off ? 1 : 0;
        return repeats.backs_off;
    } catch (const Error&) {
        // The letter waits until the history is mended, and the attempt to send it names the fault.
        if (letter.state == QueuedMail::State::none) throw;
        return false;
    }
}

void UserMailer::queue_in_place_of_older(QueuedMail mail) {
    if (mail.state == QueuedMail::State::none && mail.admins.empty()) return;
    QueuedMail* older = nullptr;
    for (QueuedMail& each : delivery_->outbox().messages()) {
        if (each.is_from_earlier_run && each.user == mail.user && each.section == mail.section &&
            each.cluster == mail.cluster && each.kind == mail.kind && each.state == mail.state)
            older = &each;
    }
    delivery_->outbox().add(std::move(mail), older);
}

void UserMailer::attempt(const std::string& user, const std::function<void()>& step) {
    try {
        step();
    } catch (const Error& error) {
        sender_.note_failure(fmt::format("{} was not mailed: {}", excerpt(user), error.what()));
    }
}

std::optional<std::vector<DueLetter>> UserMailer::due_letters(const Finding& finding, const Section& section) {
    std::vector<DueLetter> all;
    std::set<std::string_view> users;
    for (const Letter& letter : finding.letters) {
        attempt(letter.user, [&] {
            require_safe_user_name(letter.user);
            DueLetter due{&letter, blank_mail(QueuedMail::Kind::letter, finding, rules_)};
            due.heading.user = letter.user;
            due.heading.log_rows = letter.log_rows;
            if (rules_.to_users) due.heading.state = QueuedMail::State::waiting;
            if (is_held_back(due)) return;
            all.push_back(std::move(due));
            users.insert(letter.user);
        });
    }
    if (refuses_mass_mail(finding, section, std::ssize(users))) return std::nullopt;
    return all;
}

void UserMailer::queue_letters(const Finding& finding, const Template& text, const Section& section) {
    const std::vector<std::string> admins = addresses_in(section, "admin_emails");
    for (const DueLetter& due : due_letters(finding, section).value_or(std::vector<DueLetter>{})) {
        const Letter& whole = *due.letter;
        attempt(whole.user, [&] {
            Letter letter = whole.about_only ? whole.about_only(delivery_->new_attempts(due.heading)) : whole;
            queue_in_place_of_older(compose(QueuedMail::Kind::letter, finding, std::move(letter), text, admins));
        });
    }
}

void UserMailer::gather_letters(const Finding& finding, const Section& section) {
    if (auto due = due_letters(finding, section))
        joint_->add(finding, std::move(*due), addresses_in(section, "admin_emails"));
}

void UserMailer::queue_gathered() {
    for (const std::string& user : joint_->users())
        attempt(user, [&] { joint_->queue_letter(user, greeting_for(user)); });
    joint_->queue_digests(std::bind_front(&UserMailer::attempt, this));
}

bool UserMailer::refuses_mass_mail(const Finding& finding, const Section& section, std::int64_t mailed_users) {
    if (!rules_.is_mass_mail(mailed_users, finding.users)) return false;
    const std::string problem = fmt::format("{} would mail {} of its {} users, so it mails none", finding.name(),
                                            mailed_users, std::max(finding.users, mailed_users));
    const std::string_view advice =
        "Check the monitoring and the section's thresholds. If they are right, run again with --allow-mass-mail";
    sender_.note_failure(fmt::format("{}. {}", problem, advice));

    QueuedMail mail = blank_mail(QueuedMail::Kind::report, finding, rules_);
    mail.subject = "sluice held back the mail of " + finding.name();
    mail.body = Body::of_text(fmt::format("{}.\n\n{}.\n", problem, advice));
    for (const auto& list : {addresses_in(section, "admin_emails"), addresses_in(section, "report_emails"),
                             addresses_in(site_, "report-emails")}) {
        for (const std::string& admin : list) {
            if (rules_.to_admins && !is_listed(mail.admins, admin)) mail.admins.push_back(admin);
        }
    }
    queue_in_place_of_older(std::move(mail));
    return true;
}

std::vector<QueuedMail*> UserMailer::unconfirmed_about(const std::string& cluster,
                                                       const std::vector<JobAttempt>& jobs) {
    std::vector<QueuedMail*> found;
    for (QueuedMail& each : delivery_->outbox().messages()) {
        if (each.state == QueuedMail::State::unconfirmed && each.cluster == cluster &&
            std::find_first_of(jobs.begin(), jobs.end(), each.jobs.begin(), each.jobs.end()) != jobs.end())
            found.push_back(&each);
    }
    return found;
}

void UserMailer::queue_notice(QueuedMail notice) {
    const std::vector<QueuedMail*> older = unconfirmed_about(notice.cluster, notice.jobs);
    delivery_->outbox().add(std::move(notice), older.empty() ? nullptr : older.front());
    for (std::size_t i = 1; i < older.size(); ++i) delivery_->outbox().remove(*older[i]);
}

void UserMailer::withdraw_notices(const std::string& cluster, const std::vector<JobAttempt>& jobs) {
    for (const QueuedMail* notice : unconfirmed_about(cluster, jobs)) delivery_->outbox().remove(*notice);
}

void UserMailer::queue_copy(QueuedMail mail) {
    if (mail.admins.empty()) return;
    mail.kind = QueuedMail::Kind::copy;
    mail.state = QueuedMail::State::none;
    try {
        delivery_->outbox().add(std::move(mail));
    } catch (const Error& error) {
        sender_.note_failure(fmt::format("a copy for the administrators was not mailed: {}", error.what()));
    }
}

MailSender::Result UserMailer::send_warning(QueuedMail warning, const BeforeSend& before_send) {
    auto result = MailSender::Result::not_sent;
    try {
        require_safe_user_name(warning.user);
        const std::string address = rules_.to_users ? directory_.address_of(warning.user) : "";
        if (!address.empty()) {
            result = sender_.send({address, warning.subject, warning.body}, before_send);
            if (result == MailSender::Result::not_sent) return result;
        } else if (rules_.to_users) {
            sender_.note_failure(fmt::format("{} has no valid address; add one under external-emails", warning.user));
        }
    } catch (const Error& error) {
        sender_.note_failure(fmt::format("{} was not mailed: {}", excerpt(warning.user), error.what()));
        return result;
    }
    queue_copy(std::move(warning));
    return result;
}

}  // namespace sluice
