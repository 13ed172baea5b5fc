// A chat service's incoming webhook. Its URL is a secret, which no message of this class holds.
#pragma once

#include <string>
#include <vector>

#include "actions/mail/transport.hpp"
#include "config/section.hpp"

namespace sluice {

// Those of slack, mattermost and teams for which the top level has a webhook.
std::vector<std::string> chat_services(const Section& site);

class Webhook {
public:
    // An Error if the URL cannot be read, or is none.
    Webhook(const Section& site, const std::string& service);

    // It follows no redirect.
    Delivery post(const std::string& json, const BeforeSend& before_send) const;

private:
    std::string url_;
    std::string ca_file_;
};

}  // namespace sluice
