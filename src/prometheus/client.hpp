// Requests to a Prometheus server, which give either a whole answer or a problem.
//
// A transient fault is tried again, a few times. Once the server has refused the login, cannot be reached, or has
// failed several requests in a row, the client stops asking, so a dead server costs little time.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.hpp"
#include "prometheus/http.hpp"
#include "prometheus/reply.hpp"
#include "prometheus/settings.hpp"

namespace sluice {

class PrometheusClient {
public:
    using Deadline = std::chrono::steady_clock::time_point;

    struct Result {
        PrometheusReply reply = {};  // may hold a part of the series if there is a problem
        std::string problem = {};    // free of secrets
        bool is_too_much = false;    // a smaller request may pass
        std::uint64_t bytes = 0;
    };

    explicit PrometheusClient(const PrometheusSettings& settings, Deadline deadline = Deadline::max())
        : settings_{settings}, session_{settings}, deadline_{deadline} {}

    Result query(std::string_view expression, std::int64_t time_s, const Tick& tick);
    // The values of a label in that time, or with an empty `label` the labels' names. `match` is a selector or empty.
    Result names(std::string_view label, std::string_view match, std::int64_t from_s, std::int64_t until_s,
                 const Tick& tick);

private:
    enum class Outcome : std::uint8_t { answered, too_much, cut, transient, overloaded, wrong_method, permanent };

    Result ask(const std::string& path, const std::string& form, bool may_post, const Tick& tick);
    Outcome outcome_of(const HttpReply& http, Result& result) const;
    std::string without_secrets(std::string text) const;
    bool pause(std::chrono::milliseconds length, const Tick& tick) const;

    PrometheusSettings settings_;
    HttpSession session_;
    Deadline deadline_;
    bool posts_ = true;
    int failures_in_a_row_ = 0;
    std::string permanent_problem_;
};

}  // namespace sluice
