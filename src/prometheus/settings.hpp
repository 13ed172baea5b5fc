// How to reach a Prometheus server. It holds secrets, so only host ranks get it, and only `url` may be shown.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sluice {

struct PrometheusSettings {
    std::string url;                         // without a login, and without a slash at its end
    bool gpu_series_have_job_label = false;  // otherwise the gauge nvidia_gpu_jobId tells whose a GPU is
    std::int64_t period_s = 30;              // between scrapes
    std::int64_t timeout_s = 60;             // for each request
    std::int64_t concurrency = 4;
    std::int64_t ingest_days = 15;
    std::string selector = {};  // matchers without braces, which narrow the telemetry
    std::string token = {};
    std::string user = {};
    std::string password = {};
    std::string ca_file = {};

    template <class Archive>
    void serialize(Archive& archive) {
        archive(url, timeout_s, selector, token, user, password, ca_file);
    }
};

bool is_http_url(std::string_view text);

// Takes a login out of the URL. A usage Error, which names `place` but not the URL, if it is malformed.
PrometheusSettings server_at(const std::string& url, std::string_view place);

// Whether a secret that is meant for `home` may go to `url`: they have the same scheme, host and port, or differ only
// as http://host and https://host do.
bool shares_secrets(const std::string& home, const std::string& url);

// As a PromQL string.
std::string promql_string(std::string_view text);

// `{a="b", c=~"d"}`, with or without its braces, as `a="b",c=~"d"`. A usage Error if it is anything else.
std::string checked_selector(std::string_view text, std::string_view place);

}  // namespace sluice
