#include "app/prometheus_site.hpp"

#include <algorithm>

#include "app/jobstats_site.hpp"
#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

std::string secret_in(const Section& site, std::string_view key) {
    if (!site.has(key)) return "";
    const std::string content = read_setting_file(site, key, site.text(key));
    std::string_view rest = without_bom(content);
    const std::string_view secret = trim(take_line(rest));
    if (secret.empty() || printable(secret) != secret)
        fail_usage("{}: {} must hold the secret alone on its first line", site.place(key), site.text(key));
    return std::string{secret};
}

std::int64_t at_least_one(const Section& site, std::string_view key) {
    return nearest(std::clamp(*site.number(key), 1.0, 1e6));
}

}  // namespace

void add_prometheus_keys(const Section& site, bool is_own, PrometheusSettings& settings) {
    settings.timeout_s = at_least_one(site, "prometheus-timeout-seconds");
    settings.concurrency = at_least_one(site, "prometheus-concurrency");
    settings.ingest_days = at_least_one(site, "prometheus-ingest-days");
    settings.selector = checked_selector(site.text("prometheus-selector"), site.place("prometheus-selector"));
    settings.ca_file = site.text("prometheus-ca-file");
    if (!is_own || !settings.password.empty()) return;
    if (site.has("prometheus-token-file") && site.has("prometheus-user"))
        fail_usage("{} cannot go with prometheus-user; remove one of them", site.place("prometheus-token-file"));
    if (site.has("prometheus-user")) settings.user = site.text("prometheus-user");
    if (site.has("prometheus-password-file") && settings.user.empty())
        fail_usage("{} needs the key prometheus-user", site.place("prometheus-password-file"));
    settings.token = secret_in(site, "prometheus-token-file");
    settings.password = secret_in(site, "prometheus-password-file");
}

std::string take_url(std::vector<std::string>& paths) {
    if (is_listed(paths, "http:") || is_listed(paths, "https:"))
        fail_usage(
            "an appfile ends its line at the // of a URL; set prometheus-server and prometheus-telemetry instead");
    const auto found = std::ranges::find_if(paths, is_http_url);
    if (found == paths.end()) return "";
    std::string url = std::move(*found);
    paths.erase(found);
    if (std::ranges::any_of(paths, is_http_url)) fail_usage("--telemetry takes only one URL");
    return url;
}

PrometheusSettings telemetry_server(const Section& site, const std::string& url) {
    if (url.empty()) {
        const std::string own = prometheus_url(site);
        if (own.empty()) fail_usage("{} needs the key prometheus-server", site.place("prometheus-telemetry"));
        PrometheusSettings settings = server_at(own, "PROM_SERVER or prometheus-server");
        add_prometheus_keys(site, true, settings);
        return settings;
    }
    PrometheusSettings settings = server_at(url, "the URL of --telemetry");
    const bool has_login = site.has("prometheus-token-file") || site.has("prometheus-password-file");
    const std::string own = has_login ? prometheus_url(site) : "";
    add_prometheus_keys(site, own.empty() || shares_secrets(own, settings.url), settings);
    return settings;
}

}  // namespace sluice
