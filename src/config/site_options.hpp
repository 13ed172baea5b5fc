// The keys at the top level of the configuration.
#pragma once

#include <array>

#include "config/section.hpp"

namespace sluice {

inline constexpr auto site_options = [] {
    using enum Option::Type;
    return std::to_array<Option>({
        {"partition-renamings", map},
        {"show-empty-reports", flag, "false"},
        {"verbose", flag, "false"},
        {"trust-multi-gpu-peaks", flag, "false"},

        {"telemetry-fields", list},
        {"telemetry-nodes", map},
        {"telemetry-max-gap-seconds", count, "330"},
        {"telemetry-min-coverage-pct", number, "75"},

        {"violation-logs-path"},
        {"email-files-path"},
        {"sender"},
        {"reply-to"},
        {"email-method", choice, "simple,ldap"},
        {"email-domain-name"},
        {"external-emails", map},
        {"report-emails", list},
        {"greeting-method", choice, "basic,getent,ldap,custom", "greeting_method"},
        {"workday-method", choice, "always,usa,file,custom"},
        {"holidays-file"},
        {"smtp-server"},
        {"smtp-port"},
        {"smtp-user"},
        {"smtp-password"},
        {"smtp-tls", choice, "auto,required,off"},
        {"smtp-ca-file"},
        {"smtp-timeout-seconds", count, "60"},
    });
}();

}  // namespace sluice
