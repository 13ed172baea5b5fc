// All that --email and --report need, short of sending.
#include "actions/cancel/cancel_letter.hpp"
#include "actions/chat/webhook.hpp"
#include "actions/mail/letter_settings.hpp"
#include "actions/mail/workdays.hpp"
#include "app/doctor/checks.hpp"
#include "app/mailing.hpp"

namespace sluice {
namespace {

const std::string mend_mail_keys = "correct the configuration there; docs/mail.md has the keys";

struct TemplateTags {
    std::string key;
    std::map<std::string, std::string> tags;
};

std::vector<TemplateTags> templates_of(const AlertSection& alert) {
    if (!alert.kind().cancels) {
        TemplateTags only{"email_file", {}};
        for (const std::string& tag : alert.tags()) only.tags[tag] = tag;
        return {only};
    }
    std::vector<TemplateTags> all;
    for (const Stage stage : stages_in(CancelRules{alert.section}))
        all.push_back({template_key(alert.section, stage), cancel_letter(stage, {KeptJob{}}, alert.section).tags});
    return all;
}

void check_template(const Section& site, const Section& section, TemplateTags named, const Checker& checker) {
    const Template text{site, section, named.key};
    named.tags["GREETING"] = "Hello";
    std::set<std::string> unfilled;
    if (text.fill(named.tags, unfilled).text.find_first_not_of(" \t\n") == std::string::npos)
        return checker.fail(text.path() + " is empty", "write the letter's text into it");
    if (unfilled.empty()) return checker.ok(fmt::format("{}: {}", section.name(), text.path()));
    std::vector<std::string> known;
    known.reserve(named.tags.size());
    for (const auto& [tag, value] : named.tags) known.push_back(tag);
    for (const std::string& tag : unfilled) {
        checker.fail(fmt::format("{}: {} has no value for <{}>, so users would see it{}", text.path(), section.name(),
                                 tag, suggestion(tag, known)),
                     "remove it, set the key that it shows, or use one of " + join(known, " "));
    }
}

// False for a section that names no template, and so is meant for reports alone.
bool check_templates(const Section& site, const AlertSection& alert, const Checker& checker) {
    std::vector<TemplateTags> named = templates_of(alert);
    std::erase_if(named, [&](const TemplateTags& each) { return !alert.section.has(each.key); });
    const bool has_wording = site.flag("one-letter-per-user") && !alert.kind().cancels && !alert.kind().is_overview() &&
                             !alert.section.name().empty();
    if (has_wording && !alert.kind().warns_once) named.clear();
    if (named.empty() && has_wording) {
        checker.ok(alert.section.name() + ": the built-in wording");
    } else if (named.empty()) {
        checker.skip(alert.section.name() + " names no template, so it only reports");
        return false;
    }
    if (const auto lacking = keys_lacking_to_mail(site, alert); !lacking.empty()) {
        checker.fail(alert.section.place() + ": --email would be refused for this section",
                     "add " + join(lacking, ", "));
    }
    for (const TemplateTags& each : named) {
        checker.attempt("create that file, or correct the key or email-files-path",
                        [&] { check_template(site, alert.section, each, checker); });
    }
    return true;
}

void check_directory(const Section& site, std::vector<Check>& checks) {
    std::optional<Directory> directory;
    if (!Checker{checks, "mail"}.attempt(mend_mail_keys, [&] { directory.emplace(site); })) return;
    for (const auto& [user, address] : site.map("external-emails")) {
        if (!directory->address_of(user).empty()) continue;
        Checker{checks, "mail"}.fail(
            fmt::format("{}: {} is not an address", site.place("external-emails"), excerpt(address)), mend_mail_keys);
    }
    const Checker checker{checks, "ldap"};
    if (site.text("email-method") != "ldap" && site.text("greeting-method") != "ldap") return;
    checker.attempt("check ldap-server, ldap-dn, ldap-base-dn, the password and the server's certificate", [&] {
        Ldap ldap{site};
        ldap.read_password();
        ldap.look_up("sluice", "ldap-mail");
        checker.ok(site.text("ldap-server") + " accepts the login and a search");
    });
}

void check_server(const Setup& setup, const Checker& checker) {
    const Section& site = setup.site;
    const Probe probe = smtp_transport(site, setup.request.spec.zone(), setup.now)->probe();
    if (!probe.problem.empty()) {
        return checker.fail(
            probe.server + ": " + probe.problem,
            !probe.has_answered
                ? "check smtp-server and smtp-port, that the server runs, and on port 465 smtp-ca-file"
                : "check smtp-tls and smtp-ca-file; smtp-user with smtp-password, smtp-password-file or "
                  "JOBSTATS_SMTP_PASSWORD; and that the server takes mail from sender");
    }
    const std::string how =
        fmt::format("{} accepts the sender, {} TLS and {} a login", probe.server,
                    probe.is_encrypted ? "with" : "without", probe.has_logged_in ? "after" : "without");
    if (probe.has_logged_in && !probe.is_encrypted)
        return checker.warn(how, "remove smtp-tls: off, so that the password is not sent in the clear");
    if (!probe.has_logged_in && !site.text("smtp-user").empty())
        return checker.warn(how, "smtp-user needs smtp-server and a server that offers AUTH; else remove it");
    checker.ok(how);
}

}  // namespace

void check_mail(const Setup& setup, std::vector<Check>& checks) {
    const Section& site = setup.site;
    const Checker checker{checks, "mail"};
    for (const std::string& service : chat_services(site)) {
        checker.attempt("correct the key or its file; docs/outputs.md has the keys", [&] {
            const Webhook webhook{site, service};
            checker.ok(fmt::format("the URL of the {} webhook can be read", service));
        });
    }
    bool mails_users = false;
    bool mails_reports = site.has("report-emails");
    for (const AlertSection& alert : setup.request.spec.alerts) {
        mails_users = check_templates(site, alert, {checks, "templates"}) || mails_users;
        mails_reports = mails_reports || alert.section.has("report_emails");
    }
    for (const AlertSection& alert : setup.request.spec.alerts) {
        for (const char* key : {"admin_emails", "report_emails"})
            checker.attempt(mend_mail_keys, [&] { addresses_in(alert.section, key); });
    }
    checker.attempt(mend_mail_keys, [&] { addresses_in(site, "report-emails"); });
    if (mails_users) {
        checker.attempt(mend_mail_keys, [&] { require_keys_to_mail_users(site); });
        checker.attempt(mend_mail_keys, [&] { is_workday(site, setup.request.spec.zone(), setup.now); });
        checker.attempt("correct the configuration there; docs/letters.md has the keys", [&] {
            LetterSettings{site, setup.request.spec.zone()};
        });
        check_directory(site, checks);
    } else if (mails_reports || site.has("smtp-server")) {
        checker.attempt(mend_mail_keys, [&] { require_keys_to_mail_reports(site); });
    } else if (!site.has("sender")) {
        return checker.skip("the configuration names no sender, template or reader of reports");
    }
    checker.attempt(mend_mail_keys, [&] { check_server(setup, checker); });
}

}  // namespace sluice
