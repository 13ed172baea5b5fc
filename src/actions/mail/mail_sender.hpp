// Sends messages, or in a dry run shows them, and collects what went wrong. One refusal does not stop the rest. A
// server that is down, limits the rate or keeps dropping the line does, so that the rest can go later.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "actions/mail/transport.hpp"

namespace sluice {

class MailSender {
public:
    enum class Result : std::uint8_t { delivered, not_sent, unknown };

    // With `show`, nothing is sent.
    MailSender(std::unique_ptr<Transport> transport, std::function<void(const Message&)> show);

    bool is_dry_run() const { return static_cast<bool>(show_); }
    bool has_stopped() const { return has_stopped_; }
    Result send(const Message& message, const BeforeSend& before_send = {});
    void note_failure(std::string message) { failures_.push_back(std::move(message)); }
    void note_warning(std::string message) { warnings_.insert(std::move(message)); }

    std::int64_t sent() const { return sent_; }
    std::vector<std::string> failures() const;
    const std::set<std::string>& warnings() const { return warnings_; }

private:
    std::unique_ptr<Transport> transport_;
    std::function<void(const Message&)> show_;
    std::int64_t sent_ = 0;
    int doubtful_in_a_row_ = 0;
    bool has_stopped_ = false;
    std::int64_t untried_ = 0;
    std::vector<std::string> failures_;
    std::set<std::string> warnings_;
};

// The addresses under `key`, each once. An Error if one is not an address.
std::vector<std::string> addresses_in(const Section& section, std::string_view key);

}  // namespace sluice
