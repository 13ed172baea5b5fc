#include "actions/mail/directory.hpp"

#include <pwd.h>

#include "actions/mail/message.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

std::string first_name_in_passwd(const std::string& user) {
    const passwd* entry = ::getpwnam(user.c_str());
    const std::string_view gecos = trim(entry && entry->pw_gecos ? entry->pw_gecos : "");
    const std::string_view name = gecos.substr(0, gecos.find_first_of(" ,"));
    return is_utf8(name) ? printable(name) : "";
}

// A display name with digits is a service account's.
std::string first_name_in(std::string_view display_name) {
    if (std::any_of(display_name.begin(), display_name.end(), is_digit) || printable(display_name) != display_name)
        return "";
    display_name = trim(display_name);
    return std::string{take_until(display_name, ' ')};
}

}  // namespace

std::string address_in_domain(const Section& site, const std::string& user) {
    const std::string domain = site.text("email-domain-name");
    return user + (domain.empty() || contains(domain, "@") ? "" : "@") + domain;
}

Directory::Directory(const Section& site, bool is_dry_run) : site_{site} {
    if (site.text("greeting-method") == "custom") {
        fail_usage("{} is custom, which was code in JDS; use basic, getent or ldap", site.place("greeting-method"));
    }
    if (site.text("email-method") == "ldap" || site.text("greeting-method") == "ldap") ldap_.emplace(site);
    try {
        if (ldap_) ldap_->read_password();
    } catch (const Error& error) {
        if (!is_dry_run) throw;
        problem_ = error.what();
        ldap_.reset();
    }
    if (site.text("email-method") == "simple" && !site.has("email-domain-name")) {
        fail_usage("{}: --email needs the key email-domain-name, such as \"@example.org\"", site.place());
    }
}

std::string Directory::address_of(const std::string& user) {
    const auto external = site_.map("external-emails");
    std::string address = address_in_domain(site_, user);
    if (external.contains(user)) {
        address = external.at(user);
    } else if (site_.text("email-method") == "ldap") {
        address = ldap_ ? ldap_->look_up(user, "ldap-mail") : user + "@address-from-ldap.invalid";
    }
    return bare_address(address).empty() ? "" : address;
}

std::string Directory::greeting_for(const std::string& user, std::string& problem) {
    const std::string method = site_.text("greeting-method");
    std::string name = method == "getent" ? first_name_in_passwd(user) : "";
    try {
        if (method == "ldap" && ldap_) name = first_name_in(ldap_->look_up(user, "ldap-displayname"));
    } catch (const Error& error) {
        problem = error.what();
    }
    return name.empty() ? fmt::format("Hello {},", user)
                        : fmt::format("{} {} ({}),", method == "ldap" ? "Hi" : "Hello", name, user);
}

}  // namespace sluice
