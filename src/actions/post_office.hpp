// Sends messages, or in a dry run shows them, and keeps the score. One failure does not stop the rest.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "actions/transport.hpp"

namespace sluice {

class PostOffice {
public:
    // With `show`, nothing is sent.
    PostOffice(std::unique_ptr<Transport> transport, std::function<void(const Message&)> show)
        : transport_{std::move(transport)}, show_{std::move(show)} {}

    bool is_dry_run() const { return static_cast<bool>(show_); }
    Delivery::Result send(const Message& message, const LastCall& last_call = {});
    void note_failure(std::string message) { failures_.push_back(std::move(message)); }

    std::int64_t sent() const { return sent_; }
    std::vector<std::string> failures() const;

private:
    std::unique_ptr<Transport> transport_;
    std::function<void(const Message&)> show_;
    std::int64_t sent_ = 0;
    bool is_unreachable_ = false;
    std::int64_t untried_ = 0;
    std::vector<std::string> failures_;
};

// The addresses under `key`, each once. An Error if one is not an address.
std::vector<std::string> addresses_in(const Section& section, std::string_view key);

}  // namespace sluice
