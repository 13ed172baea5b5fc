#include "app/chat_posts.hpp"

#include <cstdio>
#include <filesystem>
#include <optional>

#include "actions/mail/violation_log.hpp"
#include "base/output.hpp"
#include "base/text.hpp"
#include "report/chat_body.hpp"

namespace sluice {

ChatPosts::ChatPosts(const CommandLine& line, const Setup& setup, Log& log) : line_{line}, setup_{setup}, log_{log} {
    if (line.report) services_ = chat_services(setup.site);
    if (!services_.empty() && !setup.site.has("violation-logs-path"))
        fail_usage("{}: a webhook needs violation-logs-path at the top level, for the outbox", setup.site.place());
    if (line.dry_run) return;
    for (const std::string& service : services_) webhooks_.try_emplace(service, setup.site, service);
}

bool ChatPosts::drops(const QueuedMail& post, Outbox& outbox) {
    if (post.state == QueuedMail::State::sending) {
        log_.warning(fmt::format("an earlier run was killed while it sent {}; it counts as sent", post.description()));
    } else if (setup_.now - post.written > Outbox::days_kept * day_s) {
        log_.warning(fmt::format("{}, written {}, is dropped: it could not be sent for {} days", post.description(),
                                 setup_.request.spec.zone().iso(post.written), Outbox::days_kept));
    } else {
        return false;
    }
    outbox.remove(post);
    return true;
}

void ChatPosts::show(const QueuedMail& post) const {
    const std::string text =
        fmt::format("\n{:=<72}\nTo: {}\n\n{}", "=== Not posted (--dry-run) ", post.alert, post.body.text);
    // Standard output must stay valid JSON or CSV.
    if (line_.format == Format::text) return print(text);
    std::fwrite(text.data(), 1, text.size(), stderr);
}

void ChatPosts::send(QueuedMail& post, Outbox& outbox) {
    const auto webhook = webhooks_.find(post.alert);
    if (webhook == webhooks_.end()) return;
    const std::string note = post.is_from_earlier_run ? "This report could not be posted until now.\n" : "";
    const Delivery delivery = webhook->second.post(chat_body(post.alert, note + post.body.text), [&] {
        post.state = QueuedMail::State::sending;
        outbox.save(post);
    });
    if (delivery.result == Delivery::Result::accepted) {
        log_.info(post.description() + " was sent");
        return outbox.remove(post);
    }
    status_ = ExitStatus::failed;
    if (delivery.result == Delivery::Result::unknown) {
        log_.error(fmt::format("{} may or may not have gone, and will not be sent again: {}", post.description(),
                               delivery.reason));
        return outbox.remove(post);
    }
    log_.error(fmt::format("{} was not sent, and waits in the outbox: {}", post.description(), delivery.reason));
    if (delivery.result == Delivery::Result::unavailable) webhooks_.erase(webhook);
    post.state = QueuedMail::State::waiting;
    ++post.tries;
    outbox.save(post);
}

ExitStatus ChatPosts::post(const std::vector<Finding>& findings, const ReportContext& context) {
    if (services_.empty()) return status_;
    const std::string root = setup_.site.text("violation-logs-path");
    const std::optional<File> lock = line_.dry_run ? std::nullopt : std::optional{lock_violation_logs(root)};
    std::vector<std::string> unread;  // which the delivery of mail reports
    Outbox outbox{root, line_.dry_run, unread};
    // Another configuration with the same outbox may post to another channel.
    const std::string config = std::filesystem::absolute(setup_.site.file()).lexically_normal();
    for (const std::string& service : services_) {
        QueuedMail post;
        post.kind = QueuedMail::Kind::post;
        post.state = QueuedMail::State::waiting;
        post.written = setup_.now;
        post.alert = service;
        post.section = config;
        post.body.text = chat_text(service, "sluice, " + context.zone.iso(setup_.now), findings, context);
        outbox.add(std::move(post));
    }
    for (auto next = outbox.messages().begin(); next != outbox.messages().end();) {
        QueuedMail& post = *next++;
        if (post.kind != QueuedMail::Kind::post || drops(post, outbox) || post.section != config) continue;
        line_.dry_run ? show(post) : send(post, outbox);
    }
    return status_;
}

}  // namespace sluice
