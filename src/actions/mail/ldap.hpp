// Look-ups of users in an LDAP directory.
#pragma once

#include <memory>
#include <string>

#include "config/section.hpp"

namespace sluice {

class Ldap {
public:
    // Checks the site's ldap-* keys. It connects at the first look-up.
    explicit Ldap(const Section& site);
    ~Ldap();

    // Before `look_up`. An Error if the password's file cannot be read.
    void read_password();

    // The first value of the attribute that the site's `attribute_key` names; empty unless exactly one entry is the
    // user's. An Error if the directory cannot be asked.
    std::string look_up(const std::string& user, std::string_view attribute_key);

private:
    struct Connection;

    const Section& site_;
    std::string password_;
    std::unique_ptr<Connection> connection_;
};

}  // namespace sluice
