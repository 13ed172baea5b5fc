#include "actions/post_office.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {

Delivery::Result PostOffice::send(const Message& message, const LastCall& last_call) {
    using enum Delivery::Result;
    if (is_unreachable_) {
        ++untried_;
        return unreachable;
    }
    if (show_) show_(message);
    const Delivery delivery = show_ ? Delivery{} : transport_->send(message, last_call);
    if (delivery.result == accepted) {
        ++sent_;
    } else if (delivery.result == unknown) {
        note_failure(fmt::format("the mail to {} may or may not have gone, and will not be sent again: {}", message.to,
                                 delivery.reason));
    } else {
        note_failure(fmt::format("the mail to {} was not sent: {}", message.to, delivery.reason));
    }
    is_unreachable_ = delivery.result == unreachable;
    return delivery.result;
}

std::vector<std::string> PostOffice::failures() const {
    std::vector<std::string> all = failures_;
    if (untried_ > 0)
        all.push_back(count_of(untried_, "further message") + " not tried; run again when the mail server works");
    return all;
}

std::vector<std::string> addresses_in(const Section& section, std::string_view key) {
    std::vector<std::string> addresses;
    for (const std::string& address : section.list(key)) {
        if (bare_address(address).empty()) fail_usage("{}: {} is not an address", section.place(key), excerpt(address));
        if (!is_listed(addresses, address)) addresses.push_back(address);
    }
    return addresses;
}

}  // namespace sluice
