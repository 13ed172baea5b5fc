// The site's keys for one-letter-per-user, snoozing, and accounts' contacts.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/numbers.hpp"
#include "base/zone.hpp"
#include "config/section.hpp"

namespace sluice {

// In multiples of --days. It is 1 at a site whose letters do not back off.
std::int64_t longest_repeat_wait(const Section& site);

// The users who get no letter until a date, from `snoozed-users`.
class Snoozes {
public:
    Snoozes() = default;
    // An Error if a date is wrong.
    Snoozes(const Section& site, const Zone& zone);

    bool covers(std::string_view user, std::int64_t now) const;

private:
    std::map<std::string, std::int64_t, std::less<>> until_;
};

struct LetterSettings {
    // An Error if a key is wrong, or lacks another that it needs.
    LetterSettings(const Section& site, const Zone& zone);

    // Empty if it has none.
    std::string contact_of(std::string_view account) const;
    bool is_contact(std::string_view address) const;

    std::string opening, signature;
    std::int64_t longest_wait;
    Maybe copy_contact_after;  // letters in a row
    bool sends_digests;
    std::map<std::string, std::string, std::less<>> contacts;
    Snoozes snoozes;
};

}  // namespace sluice
