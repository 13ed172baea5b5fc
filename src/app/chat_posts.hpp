// --report to Slack, Mattermost and Teams. A post is in the outbox before it is tried, and is marked before its text
// goes. Only a clear refusal takes the mark back, so none is sent twice.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "actions/chat/webhook.hpp"
#include "actions/mail/outbox.hpp"
#include "app/command_line.hpp"
#include "app/setup.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "report/finding_report.hpp"

namespace sluice {

class ChatPosts {
public:
    // Checks the keys before the run. A dry run reads no URL.
    ChatPosts(const CommandLine& line, const Setup& setup, Log& log);

    // After those that wait from earlier runs of this configuration. A dry run shows them.
    ExitStatus post(const std::vector<Finding>& findings, const ReportContext& context);

private:
    bool drops(const QueuedMail& post, Outbox& outbox);
    void show(const QueuedMail& post) const;
    void send(QueuedMail& post, Outbox& outbox);

    const CommandLine& line_;
    const Setup& setup_;
    Log& log_;
    std::vector<std::string> services_;
    std::map<std::string, Webhook> webhooks_;  // by service, until it is found to be down
    ExitStatus status_ = ExitStatus::done;
};

}  // namespace sluice
