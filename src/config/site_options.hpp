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
        {"threads-per-core", count, "", "threads_per_core"},
        {"pue", number},
        {"co2-grams-per-kwh", number},
        {"currency"},

        {"telemetry-fields", list},
        {"telemetry-nodes", map},
        {"telemetry-zones", map},
        {"telemetry-metrics", map},
        {"telemetry-max-gap-seconds", count, "330"},
        {"telemetry-min-coverage-pct", number, "75"},
        {"telemetry-working-power-pct", number, "50"},
        {"telemetry-working-power-watts", number, "300"},

        {"sacct-timeout-seconds", count, "3600"},
        {"max-cancellations-per-run", count, "10"},
        {"jobstats-module-path", text, "/usr/local/jobstats/"},
        {"jobstats-config-path", text, "/etc/jobstats/"},
        {"prometheus-server"},
        {"prometheus-gpu-job-label", flag},
        {"prometheus-period-seconds", count},
        {"prometheus-timeout-seconds", count, "60"},
        {"prometheus-telemetry", flag, "false"},
        {"prometheus-selector"},
        {"prometheus-token-file"},
        {"prometheus-user"},
        {"prometheus-password-file"},
        {"prometheus-ca-file"},
        {"prometheus-concurrency", count, "4"},
        {"prometheus-ingest-days", count, "15"},
        {"use-external-db", flag, "false"},
        {"external-db", map},

        {"ldap-server"},
        {"ldap-dn"},
        {"ldap-base-dn"},
        {"ldap-password"},
        {"ldap-password-file"},
        {"ldap-uid", text, "uid"},
        {"ldap-displayname", text, "displayname"},
        {"ldap-mail", text, "mail"},

        {"violation-logs-path"},
        {"email-files-path"},
        {"sender"},
        {"reply-to"},
        {"email-method", choice, "simple,ldap"},
        {"email-domain-name"},
        {"external-emails", map},
        {"report-emails", list},
        {"one-letter-per-user", flag, "false"},
        {"letter-opening"},
        {"letter-signature"},
        {"longest-repeat-wait", count, "8"},
        {"snoozed-users", map},
        {"account-contacts", map},
        {"copy-contact-after", count},
        {"account-digests", flag, "false"},
        {"greeting-method", choice, "basic,getent,ldap,custom", "greeting_method"},
        {"workday-method", choice, "always,usa,file,custom"},
        {"holidays-file"},
        {"smtp-server"},
        {"smtp-port"},
        {"smtp-user"},
        {"smtp-password"},
        {"smtp-password-file"},
        {"smtp-tls", choice, "auto,required,off"},
        {"smtp-ca-file"},
        {"smtp-timeout-seconds", count, "60"},

        {"slack-webhook"},
        {"slack-webhook-file"},
        {"mattermost-webhook"},
        {"mattermost-webhook-file"},
        {"teams-webhook"},
        {"teams-webhook-file"},
        {"webhook-ca-file"},
        {"mailprog-path"},
        {"mailprog-spool"},
        {"mailprog-wait-seconds", count, "120"},
    });
}();

}  // namespace sluice
