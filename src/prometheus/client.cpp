#include "prometheus/client.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "base/text.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr int most_retries = 3;
constexpr int most_failures_in_a_row = 3;
constexpr std::chrono::milliseconds first_pause = 200ms;
constexpr std::chrono::seconds longest_pause = 30s;

bool is_among(long status, std::initializer_list<long> statuses) {
    return std::ranges::find(statuses, status) != statuses.end();
}

}  // namespace

PrometheusClient::Result PrometheusClient::query(std::string_view expression, std::int64_t time_s, const Tick& tick) {
    return ask("/api/v1/query",
               fmt::format("time={}&timeout={}&query={}", time_s, settings_.timeout_s, url_encoded(expression)), true,
               tick);
}

PrometheusClient::Result PrometheusClient::names(std::string_view label, std::string_view match, std::int64_t from_s,
                                                 std::int64_t until_s, const Tick& tick) {
    const std::string matching = match.empty() ? "" : "&match%5B%5D=" + url_encoded(match);
    return ask(label.empty() ? "/api/v1/labels" : fmt::format("/api/v1/label/{}/values", url_encoded(label)),
               fmt::format("start={}&end={}{}", from_s, until_s, matching), false, tick);
}

// An error may quote the request's headers, and basic login is not there in plain text.
std::string PrometheusClient::without_secrets(std::string text) const {
    constexpr std::size_t most_bytes = 400;
    for (const std::string& secret : {settings_.token, settings_.password}) {
        for (std::size_t at = 0; !secret.empty() && (at = text.find(secret, at)) != std::string::npos; at += 3)
            text.replace(at, secret.size(), "***");
    }
    const bool has_login = !settings_.user.empty() || !settings_.password.empty();
    if (has_login) text.resize(std::min(text.size(), text.find("Basic ")));
    // VictoriaMetrics quotes the query several times, and gives the cause last.
    if (text.size() > most_bytes) text.replace(most_bytes / 4, text.size() - most_bytes, "...");
    return text;
}

PrometheusClient::Outcome PrometheusClient::outcome_of(const HttpReply& http, Result& result) const {
    using Fault = HttpReply::Fault;
    if (http.fault != Fault::none) {
        const bool has_begun = http.fault == Fault::cut || http.fault == Fault::too_large;
        result.problem =
            (has_begun ? "Prometheus gave no whole answer: " : "Prometheus cannot be reached: ") + http.body;
        if (http.fault == Fault::unreachable) return Outcome::permanent;
        if (http.fault == Fault::too_large) return Outcome::too_much;
        return http.fault == Fault::cut ? Outcome::cut : Outcome::overloaded;
    }
    auto reply = parse_reply(http.body);
    if (http.status == 200 && reply && reply->error.empty()) {
        result.reply = std::move(*reply);
        if (const std::string& reason = result.reply.why_partial; !reason.empty())
            result.problem = "Prometheus gave only part of its answer: " + printable(without_secrets(reason));
        return Outcome::answered;
    }
    const std::string said = reply ? printable(without_secrets(reply->error)) : "";
    result.problem = fmt::format("Prometheus answered {}: {}", http.status,
                                 said.empty() ? excerpt(without_secrets(http.body)) : said);
    if (http.status == 401) result.problem += "; check prometheus-token-file, or prometheus-user and its password";
    // Prometheus gives 422 for too many samples, and 503 for too much time. VictoriaMetrics names the limit's flag.
    if (is_among(http.status, {413, 414, 422, 431}) || (http.status == 503 && !said.empty()) ||
        (http.status == 400 && contains(http.body, "-search.max")))
        return Outcome::too_much;
    if (said.empty() && is_among(http.status, {400, 403, 404, 405, 501})) return Outcome::wrong_method;
    // A proxy that cuts an answer may still end it properly.
    if (http.status == 200 && http.body.starts_with('{')) return Outcome::cut;
    return http.status == 429 || http.status >= 500 ? Outcome::transient : Outcome::permanent;
}

// False if the deadline would pass meanwhile.
bool PrometheusClient::pause(std::chrono::milliseconds length, const Tick& tick) const {
    const auto end = std::chrono::steady_clock::now() + length;
    if (end > deadline_) return false;
    for (; std::chrono::steady_clock::now() < end; tick(0)) std::this_thread::sleep_for(50ms);
    return true;
}

PrometheusClient::Result PrometheusClient::ask(const std::string& path, const std::string& form, bool may_post,
                                               const Tick& tick) {
    tick(0);
    if (permanent_problem_.empty() && std::chrono::steady_clock::now() > deadline_)
        permanent_problem_ = "the time for asking Prometheus ran out";
    if (!permanent_problem_.empty()) return {{}, permanent_problem_};
    for (int retries = 0;;) {
        const bool by_post = may_post && posts_;
        const HttpReply http = session_.send(path, form, by_post, tick);
        Result result{.bytes = http.body.size()};
        const Outcome outcome = outcome_of(http, result);
        if (outcome == Outcome::wrong_method && by_post) {
            posts_ = false;
            continue;
        }
        // A proxy that gives up on a long or slow answer may let a shorter one through, so that is soon tried.
        const bool is_given_up = outcome == Outcome::cut || http.status == 504;
        if (is_given_up ? retries < 1 : outcome == Outcome::transient && retries < most_retries) {
            const std::chrono::milliseconds asked = std::clamp(http.retry_after, 0s, longest_pause);
            if (pause(std::max(asked, first_pause * (1 << (2 * retries++))), tick)) continue;
        }
        result.is_too_much = outcome == Outcome::too_much || outcome == Outcome::overloaded || is_given_up;
        if (outcome == Outcome::answered) failures_in_a_row_ = 0;
        if (outcome == Outcome::transient || outcome == Outcome::overloaded) ++failures_in_a_row_;
        if (outcome >= Outcome::wrong_method || failures_in_a_row_ >= most_failures_in_a_row) {
            permanent_problem_ = result.problem;
            result.is_too_much = false;
        }
        return result;
    }
}

}  // namespace sluice
