#include "actions/mail/letter_settings.hpp"

#include <algorithm>

#include "actions/mail/message.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/time_reader.hpp"
#include "model/rounding.hpp"

namespace sluice {
namespace {

// Unknown for a number, and for a date that could be read in two ways.
Maybe plain_date(std::string_view text, const Zone& zone) {
    std::string_view rest = text;
    const std::optional<YearLastDate> date = take_year_last_date(rest);
    if (parse_digits(text) || (date && date->could_be_year_first)) return std::nullopt;
    const Maybe day_first = TimeReader{zone, DateOrder::day_first, nullptr}.seconds(text);
    const Maybe month_first = TimeReader{zone, DateOrder::month_first, nullptr}.seconds(text);
    return !day_first ? month_first : !month_first || month_first == day_first ? day_first : std::nullopt;
}

std::string without_last_line_ends(std::string text) {
    text.erase(text.find_last_not_of(" \r\n") + 1);
    return text;
}

}  // namespace

std::int64_t longest_repeat_wait(const Section& site) {
    if (!site.flag("one-letter-per-user")) return 1;
    return round_even(std::clamp(site.number("longest-repeat-wait").value_or(1), 1.0, 1000.0));
}

Snoozes::Snoozes(const Section& site, const Zone& zone) {
    for (const auto& [user, date] : site.map("snoozed-users")) {
        const Maybe until = plain_date(date, zone);
        if (!until) fail_usage("{}: {} is not a date such as 2026-12-25", site.place("snoozed-users"), excerpt(date));
        until_[user] = *until;
    }
}

bool Snoozes::covers(std::string_view user, std::int64_t now) const {
    const auto found = until_.find(user);
    return found != until_.end() && now < found->second;
}

LetterSettings::LetterSettings(const Section& site, const Zone& zone)
    : opening{without_last_line_ends(site.text("letter-opening"))},
      signature{without_last_line_ends(site.text("letter-signature"))},
      longest_wait{longest_repeat_wait(site)},
      sends_digests{site.flag("account-digests")},
      contacts{site.map("account-contacts")},
      snoozes{site, zone} {
    if (const auto after = site.number("copy-contact-after")) copy_contact_after = round_even(std::min(*after, 1e6));
    if (copy_contact_after || sends_digests) {
        const std::string place = site.place(sends_digests ? "account-digests" : "copy-contact-after");
        if (!site.flag("one-letter-per-user")) fail_usage("{} needs one-letter-per-user: true", place);
        if (contacts.empty()) fail_usage("{} needs account-contacts, a map from accounts to addresses", place);
    }
    for (const auto& [account, address] : contacts) {
        if (bare_address(address).empty())
            fail_usage("{}: {} is not an address", site.place("account-contacts"), excerpt(address));
    }
}

std::string LetterSettings::contact_of(std::string_view account) const {
    const auto found = contacts.find(account);
    return found == contacts.end() ? "" : found->second;
}

bool LetterSettings::is_contact(std::string_view address) const {
    return std::ranges::any_of(contacts, [&](const auto& entry) { return entry.second == address; });
}

}  // namespace sluice
