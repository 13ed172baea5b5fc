#include "actions/mail/ldap.hpp"

#include "actions/mail/password.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

#ifdef SLUICE_WITH_LDAP
#include <ldap.h>

#include <array>

namespace sluice {
namespace {

constexpr timeval patience{5, 0};

// RFC 4515, so that a name cannot change the filter.
std::string escaped(std::string_view value) {
    std::string text;
    for (const char c : value)
        text += is_letter(c) || is_digit(c) ? std::string{c} : fmt::format("\\{:02x}", static_cast<std::uint8_t>(c));
    return text;
}

}  // namespace

struct Ldap::Connection {
    Connection(const Section& site, std::string password) {
        const std::string server = site.text("ldap-server");
        const int version = LDAP_VERSION3;
        status = ldap_initialize(&handle, (contains(server, "://") ? server : "ldaps://" + server).c_str());
        if (status != LDAP_SUCCESS) return;
        ldap_set_option(handle, LDAP_OPT_PROTOCOL_VERSION, &version);
        ldap_set_option(handle, LDAP_OPT_REFERRALS, LDAP_OPT_OFF);
        ldap_set_option(handle, LDAP_OPT_NETWORK_TIMEOUT, &patience);
        ldap_set_option(handle, LDAP_OPT_TIMEOUT, &patience);
        // Without this, a server that stalls in the TLS handshake is waited for without end.
        ldap_set_option(handle, LDAP_OPT_CONNECT_ASYNC, LDAP_OPT_ON);
        if (!password.empty() && contains(lower(server), "ldap://")) {
            status = ldap_start_tls_s(handle, nullptr, nullptr);
            lacks_tls = status != LDAP_SUCCESS;
            if (lacks_tls) return;
        }
        berval secret{password.size(), password.data()};
        status = ldap_sasl_bind_s(handle, site.text("ldap-dn").c_str(), LDAP_SASL_SIMPLE, &secret, nullptr, nullptr,
                                  nullptr);
    }

    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;

    ~Connection() {
        if (handle) ldap_unbind_ext_s(handle, nullptr, nullptr);
    }

    LDAP* handle = nullptr;
    bool lacks_tls = false;
    int status;  // once it is a failure, no more is tried
};

Ldap::Ldap(const Section& site) : site_{site} {
    for (const std::string_view key : {"ldap-server", "ldap-dn", "ldap-base-dn"}) {
        if (!site.has(key)) fail_usage("{}: the method ldap needs the key {}", site.place(), key);
    }
    if (!site.has("ldap-password-file") && !site.has("ldap-password")) {
        fail_usage("{}: the method ldap needs the key ldap-password or ldap-password-file", site.place());
    }
}

std::string Ldap::look_up(const std::string& user, std::string_view attribute_key) {
    if (!connection_) connection_ = std::make_unique<Connection>(site_, password_);
    std::string attribute = site_.text(attribute_key);
    std::array<char*, 2> attributes{attribute.data(), nullptr};
    const std::string filter = fmt::format("({}={})", site_.text("ldap-uid"), escaped(user));
    LDAPMessage* reply = nullptr;
    timeval limit = patience;
    if (connection_->status == LDAP_SUCCESS) {
        connection_->status =
            ldap_search_ext_s(connection_->handle, site_.text("ldap-base-dn").c_str(), LDAP_SCOPE_SUBTREE,
                              filter.c_str(), attributes.data(), 0, nullptr, nullptr, &limit, 0, &reply);
    }
    const std::unique_ptr<LDAPMessage, decltype(&ldap_msgfree)> owner{reply, ldap_msgfree};
    if (connection_->status != LDAP_SUCCESS)
        fail("LDAP at {}: {}{}", site_.text("ldap-server"), ldap_err2string(connection_->status),
             connection_->lacks_tls ? "; StartTLS failed, and the password is not sent without it" : "");
    if (ldap_count_entries(connection_->handle, reply) != 1) return "";
    berval** values =
        ldap_get_values_len(connection_->handle, ldap_first_entry(connection_->handle, reply), attribute.c_str());
    std::string value = values && values[0] ? std::string{values[0]->bv_val, values[0]->bv_len} : "";
    ldap_value_free_len(values);
    return value;
}
#else
namespace sluice {

struct Ldap::Connection {};

Ldap::Ldap(const Section& site) : site_{site} {
    fail_usage("{}: the method is ldap, but this sluice was built without OpenLDAP; install it and build again",
               site.place());
}

std::string Ldap::look_up(const std::string& /*user*/, std::string_view /*attribute_key*/) {
    return "";
}
#endif

Ldap::~Ldap() = default;

void Ldap::read_password() {
    password_ = password_in(site_, "ldap-password");
}

}  // namespace sluice
