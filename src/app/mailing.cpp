#include "app/mailing.hpp"

#include <cstdio>

#include "base/text.hpp"

namespace sluice {
namespace {

std::string preview_of(const Message& message, const Section& site) {
    std::string text = fmt::format("\n{:=<72}\nFrom: {}\nTo: {}\nSubject: {}\n\n", "=== Not sent (--dry-run) ",
                                   site.text("sender"), message.to, printable(message.subject));
    for (std::string_view rest = message.body.text; !rest.empty();) text.append(take_line(rest)).append("\n");
    return text;
}

}  // namespace

Mailing::Mailing(const CommandLine& line, const Setup& setup, Log& log) : line_{line}, setup_{setup}, log_{log} {
    if (!line.email && !line.report) {
        if (line.dry_run) log.warning("--dry-run has no messages to show without --email or --report");
        return;
    }
    if (setup.site.file().empty()) {
        fail_usage("{} needs a configuration; name one with --config-file", line.email ? "--email" : "--report");
    }
    if (line.email) prepare_alerts();
    if (line.report) prepare_report();
    std::function<void(const Message&)> show;
    if (line.dry_run) show = [this](const Message& message) { preview_ += preview_of(message, setup_.site); };
    post_.emplace(smtp_transport(setup.site, setup.request.brief.zone(), setup.now), show);
}

void Mailing::require(std::string_view flag, const std::vector<std::string_view>& keys) const {
    std::vector<std::string_view> missing;
    std::copy_if(keys.begin(), keys.end(), std::back_inserter(missing),
                 [&](auto key) { return !setup_.site.has(key); });
    if (!missing.empty())
        fail_usage("{}: {} needs {} at the top level", setup_.site.place(), flag, join(missing, " and "));
}

// A section that is only good for a report is refused, and the others still go.
void Mailing::prepare_alerts() {
    std::vector<const Section*> complete;
    for (const AlertOrder& order : setup_.request.brief.alerts) {
        if (order.kind().is_overview()) continue;
        std::vector<std::string_view> missing = order.kind().keys_to_mail;
        missing.emplace_back("email_file");
        std::erase_if(missing, [&](std::string_view key) { return order.section.has(key); });
        if (missing.empty()) {
            complete.push_back(&order.section);
            continue;
        }
        log_.error(fmt::format("{}: --email is refused for this section, which lacks {}", order.section.place(),
                               join(missing, ", ")));
        status_ = ExitStatus::usage;
    }
    if (complete.empty()) return;
    require("--email", {"sender", "violation-logs-path"});
    alerts_.emplace(setup_.site, setup_.request.brief.zone(),
                    MailRules{setup_.now, setup_.request.brief.circumstances.days, !line_.no_emails_to_users,
                              !line_.no_emails_to_admins});
    for (const Section* section : complete) alerts_->prepare(*section);
}

void Mailing::prepare_report() {
    for (const AlertOrder& order : setup_.request.brief.alerts) {
        for (const std::string& reader : addresses_in(order.section, "report_emails"))
            readers_[reader].push_back(order.section.name());
    }
    for (const std::string& reader : addresses_in(setup_.site, "report-emails")) readers_[reader].clear();
    if (!readers_.empty()) return require("--report", {"sender"});
    log_.error(fmt::format("{}: --report needs report-emails at the top level, or report_emails in a section",
                           setup_.site.place()));
    status_ = ExitStatus::usage;
}

void Mailing::mail_users(const std::vector<Finding>& findings) {
    if (!alerts_) return;
    try {
        alerts_->send(findings, *post_);
    } catch (const Error& error) {
        post_->note_failure(error.what());
    }
}

void Mailing::mail_report(const std::vector<Finding>& findings, const ReportContext& context) {
    for (const auto& [reader, sections] : readers_) {
        std::vector<const Finding*> theirs;
        for (const Finding& finding : findings) {
            if (sections.empty() || is_listed(sections, finding.section)) theirs.push_back(&finding);
        }
        const std::string tables = framed_text(theirs, context);
        const std::string text = fmt::format("sluice, {}\nConfiguration: {}{}", context.zone.iso(setup_.now),
                                             setup_.site.file(), tables.empty() ? "\n\nNothing to report.\n" : tables);
        post_->send({reader, "Cluster Utilization Report", Body::of_text(text)});
    }
}

ExitStatus Mailing::finish() {
    if (!post_) return status_;
    // Standard output must stay valid JSON or CSV.
    const bool is_taken = line_.format != Format::text && (line_.output.empty() || line_.output == "-");
    std::fwrite(preview_.data(), 1, preview_.size(), is_taken ? stderr : stdout);
    std::fflush(stdout);

    std::string summary =
        fmt::format("mail: {} {}", count_of(post_->sent(), "message"), line_.dry_run ? "would be sent" : "sent");
    if (alerts_) {
        for (const std::string& warning : alerts_->warnings()) log_.warning(warning);
        if (!alerts_->is_workday()) summary += "; none to users, since today is not a workday";
        if (alerts_->held_back() > 0)
            summary += fmt::format("; {} held back, since the user was mailed lately", alerts_->held_back());
    }
    const std::vector<std::string> failures = post_->failures();
    for (const std::string& failure : failures) log_.error(failure);
    log_.info(summary);
    return failures.empty() ? status_ : ExitStatus::failed;
}

}  // namespace sluice
