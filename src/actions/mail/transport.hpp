// Hands messages to a mail server.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "actions/mail/message.hpp"
#include "base/zone.hpp"
#include "config/section.hpp"

namespace sluice {

struct Delivery {
    enum class Result {
        accepted,
        refused,      // certainly not sent
        unavailable,  // not sent, and the next message would fare no better: the server is down, or limits the rate
        unknown,      // the line went dead after the message was written to it
    };

    Result result = Result::accepted;
    std::string reason = {};
};

// Called when the server is ready for the text, which is the last moment at which a message is certainly not sent.
// If it throws, nothing is sent.
using BeforeSend = std::function<void()>;

struct Probe {
    std::string server;
    std::string problem = {};  // empty if the server is ready for a message from the sender
    bool has_answered = false;
    bool is_encrypted = false;
    bool has_logged_in = false;
};

class Transport {
public:
    virtual ~Transport() = default;
    // Before `send`. An Error if the password's file cannot be read.
    virtual void read_password() = 0;
    virtual Delivery send(const Message& message, const BeforeSend& before_send) = 0;
    // Goes as far as `send` does before it names a recipient, and hangs up.
    virtual Probe probe() = 0;
};

// By the site's smtp-* keys, `sender` and `reply-to`, which are checked here. It connects only when it sends,
// and keeps the connection for the next message.
std::unique_ptr<Transport> smtp_transport(const Section& site, const Zone& zone, std::int64_t now);

}  // namespace sluice
