#include "actions/directory.hpp"

#include <pwd.h>

#include "actions/message.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

std::string first_name_in_passwd(const std::string& user) {
    const passwd* entry = ::getpwnam(user.c_str());
    const std::string_view gecos = trim(entry && entry->pw_gecos ? entry->pw_gecos : "");
    return printable(gecos.substr(0, gecos.find_first_of(" ,")));
}

}  // namespace

Directory::Directory(const Section& site) : site_{site} {
    if (site.text("greeting-method") == "custom") {
        fail_usage("{} is custom, which was code in JDS; use basic or getent", site.place("greeting-method"));
    }
    for (const std::string_view key : {"email-method", "greeting-method"}) {
        if (site.text(key) == "ldap") fail_usage("{} is ldap, which this release does not support", site.place(key));
    }
    if (!site.has("email-domain-name")) {
        fail_usage("{}: --email needs the key email-domain-name, such as \"@example.org\"", site.place());
    }
}

std::string Directory::address_of(const std::string& user) const {
    const auto external = site_.map("external-emails");
    const auto found = external.find(user);
    const std::string domain = site_.text("email-domain-name");
    const std::string_view joint = domain.empty() || contains(domain, "@") ? "" : "@";
    const std::string address = found != external.end() ? found->second : fmt::format("{}{}{}", user, joint, domain);
    return bare_address(address).empty() ? "" : address;
}

std::string Directory::greeting_for(const std::string& user) const {
    const std::string name = site_.text("greeting-method") == "getent" ? first_name_in_passwd(user) : "";
    return name.empty() ? fmt::format("Hello {},", user) : fmt::format("Hello {} ({}),", name, user);
}

}  // namespace sluice
