// Users' addresses and how to greet them.
#pragma once

#include <optional>
#include <string>

#include "actions/mail/ldap.hpp"
#include "config/section.hpp"

namespace sluice {

// The name with the site's `email-domain-name` after it.
std::string address_in_domain(const Section& site, const std::string& user);

class Directory {
public:
    // Checks the keys that the site's `email-method` and `greeting-method` need.
    // A dry run does without LDAP if it may not read the password; `problem` then says so.
    explicit Directory(const Section& site, bool is_dry_run = false);
    const std::string& problem() const { return problem_; }

    // Empty if the user has none. An Error if LDAP cannot be asked.
    std::string address_of(const std::string& user);
    // The plain one if no name can be had; `problem` then says if that is LDAP's fault.
    std::string greeting_for(const std::string& user, std::string& problem);

private:
    const Section& site_;
    std::optional<Ldap> ldap_;
    std::string problem_;
};

}  // namespace sluice
