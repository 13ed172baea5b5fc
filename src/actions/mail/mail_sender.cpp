#include "actions/mail/mail_sender.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {

MailSender::MailSender(std::unique_ptr<Transport> transport, std::function<void(const Message&)> show)
    : transport_{std::move(transport)}, show_{std::move(show)} {
    if (!is_dry_run()) transport_->read_password();
}

MailSender::Result MailSender::send(const Message& message, const BeforeSend& before_send) {
    constexpr int max_doubtful_in_a_row = 3;
    if (has_stopped_) {
        ++untried_;
        return Result::not_sent;
    }
    if (show_) show_(message);
    const Delivery delivery = show_ ? Delivery{} : transport_->send(message, before_send);
    if (delivery.result == Delivery::Result::accepted) {
        ++sent_;
        doubtful_in_a_row_ = 0;
        return Result::delivered;
    }
    if (delivery.result == Delivery::Result::unknown) {
        note_failure(fmt::format("the mail to {} may or may not have gone, and will not be sent again: {}", message.to,
                                 delivery.reason));
        has_stopped_ = ++doubtful_in_a_row_ == max_doubtful_in_a_row;
        return Result::unknown;
    }
    note_failure(fmt::format("the mail to {} was not sent: {}", message.to, delivery.reason));
    has_stopped_ = delivery.result == Delivery::Result::unavailable;
    return Result::not_sent;
}

std::vector<std::string> MailSender::failures() const {
    std::vector<std::string> all = failures_;
    if (untried_ > 0)
        all.push_back(count_of(untried_, "further message") + " not tried, since the mail server is failing");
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
