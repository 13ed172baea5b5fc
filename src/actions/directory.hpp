// Users' addresses and how to greet them.
#pragma once

#include <string>

#include "config/section.hpp"

namespace sluice {

class Directory {
public:
    // Checks the keys that the site's `email-method` and `greeting-method` need.
    explicit Directory(const Section& site);

    // Empty if the user has none.
    std::string address_of(const std::string& user) const;
    std::string greeting_for(const std::string& user) const;

private:
    const Section& site_;
};

}  // namespace sluice
