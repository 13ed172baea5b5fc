#include "jobstats/prometheus.hpp"

#include <curl/curl.h>
#include <simdjson.h>

#include <charconv>
#include <cmath>
#include <memory>

#include "base/error.hpp"
#include "base/numbers.hpp"

namespace sluice {
namespace {

constexpr std::size_t batch_size = 25;
constexpr std::size_t max_reply_bytes = std::size_t{256} << 20;

struct Reply {
    long status = 0;  // 0: none came
    std::string body;
};

std::size_t append_to(char* data, std::size_t /*one*/, std::size_t size, void* body) {
    auto& text = *static_cast<std::string*>(body);
    return text.append(data, size).size() <= max_reply_bytes ? size : 0;
}

std::string text_at(simdjson::simdjson_result<simdjson::dom::element> element) {
    std::string_view text;
    return element.get(text) == simdjson::SUCCESS ? std::string{text} : "";
}

// A server that could not reach all its data still answers with success. Empty if the answer is whole.
std::string why_partial(simdjson::dom::element document) {
    bool is_partial = false;
    if (document["isPartial"].get(is_partial) == simdjson::SUCCESS && is_partial) return "it is marked isPartial";
    return printable(text_at(document["warnings"].at(0)));
}

class Client {
public:
    Client(const PrometheusSettings& settings, const std::vector<std::vector<Term>>& questions, std::int64_t time,
           std::chrono::steady_clock::time_point deadline, const Tick& tick)
        : settings_{settings},
          questions_{questions},
          time_{time},
          deadline_{deadline},
          tick_{tick},
          answers_(questions.size()) {}

    std::vector<Answer> run() {
        for (std::size_t first = 0; first < questions_.size(); first += batch_size)
            ask(first, std::min(questions_.size(), first + batch_size));
        return std::move(answers_);
    }

private:
    // The terms are joined with `or`, after two labels have made each one's series its own.
    std::string query_for(std::size_t first, std::size_t last) const {
        std::vector<std::string> parts;
        for (std::size_t index = first; index < last; ++index) {
            for (const Term& term : questions_[index]) {
                parts.push_back(fmt::format(
                    R"(label_replace(label_replace({}, "sluice_job", "{}", "", ""), "sluice_term", "{}", "", ""))",
                    term.expression, index, term.name));
            }
        }
        return join(parts, " or ");
    }

    Reply post(const std::string& query) const {
        const std::unique_ptr<char, decltype(&curl_free)> escaped{curl_easy_escape(curl_.get(), query.c_str(), 0),
                                                                  curl_free};
        const std::string form = fmt::format("time={}&timeout={}&query={}", time_, settings_.timeout_s, escaped.get());
        const std::string url = settings_.url + (settings_.url.ends_with('/') ? "" : "/") + "api/v1/query";
        Reply reply;
        curl_easy_setopt(curl_.get(), CURLOPT_URL, url.c_str());
        curl_easy_setopt(curl_.get(), CURLOPT_POSTFIELDS, form.c_str());
        curl_easy_setopt(curl_.get(), CURLOPT_ACCEPT_ENCODING, "");
        curl_easy_setopt(curl_.get(), CURLOPT_NOSIGNAL, 1L);
        // A little longer than the server is given, so that its own word on a slow query comes first.
        curl_easy_setopt(curl_.get(), CURLOPT_TIMEOUT, static_cast<long>(settings_.timeout_s + 2));
        curl_easy_setopt(curl_.get(), CURLOPT_WRITEFUNCTION, append_to);
        curl_easy_setopt(curl_.get(), CURLOPT_WRITEDATA, &reply.body);
        const CURLcode code = curl_easy_perform(curl_.get());
        if (code != CURLE_OK) return {0, curl_easy_strerror(code)};
        curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &reply.status);
        return reply;
    }

    bool take_points(simdjson::dom::element document, std::size_t first, std::size_t last) {
        simdjson::dom::array series;
        if (text_at(document["status"]) != "success" || document["data"]["result"].get(series) != simdjson::SUCCESS)
            return false;
        for (const simdjson::dom::element each : series) {
            const auto labels = each["metric"];
            const Maybe index = parse_digits(text_at(labels["sluice_job"]));
            const std::string number = text_at(each["value"].at(1));
            double value = NAN;
            std::from_chars(number.data(), number.data() + number.size(), value);
            if (index < static_cast<std::int64_t>(first) || index >= static_cast<std::int64_t>(last)) return false;
            if (!std::isfinite(value) || value < 0) continue;
            const std::string target = text_at(labels["instance"]);
            answers_[static_cast<std::size_t>(*index)].points.push_back(
                {text_at(labels["sluice_term"]), target.substr(0, target.find(':')),
                 text_at(labels["minor_number"]) + "." + text_at(labels["GPU_I_ID"]), value});
        }
        return true;
    }

    void note_if_partial(simdjson::dom::element document, std::size_t first, std::size_t last) {
        const std::string reason = why_partial(document);
        for (std::size_t index = first; !reason.empty() && index < last; ++index)
            answers_[index].problem = "Prometheus gave only part of its answer: " + reason;
    }

    void ask(std::size_t first, std::size_t last) {
        tick_(0);
        if (fatal_.empty() && std::chrono::steady_clock::now() > deadline_)
            fatal_ = "the time for asking Prometheus ran out";
        std::string problem = fatal_;
        if (fatal_.empty()) {
            const Reply reply = post(query_for(first, last));
            simdjson::dom::element document;
            const bool is_json = reply.status != 0 && parser_.parse(reply.body).get(document) == simdjson::SUCCESS;
            if (reply.status == 200 && is_json && take_points(document, first, last))
                return note_if_partial(document, first, last);
            const std::string said = is_json ? text_at(document["error"]) : "";
            // 422 is for too many samples, and 503 for too much time.
            const bool is_too_much = !said.empty() && (reply.status == 422 || reply.status == 503);
            if (is_too_much && last - first > 1) {
                ask(first, (first + last) / 2);
                return ask((first + last) / 2, last);
            }
            problem = reply.status == 0 ? "Prometheus cannot be reached: " + reply.body
                                        : fmt::format("Prometheus answered {}: {}", reply.status,
                                                      said.empty() ? excerpt(reply.body) : said);
            if (!is_too_much) fatal_ = problem;
        }
        for (std::size_t index = first; index < last; ++index) answers_[index] = {{}, problem};
    }

    const PrometheusSettings& settings_;
    const std::vector<std::vector<Term>>& questions_;
    std::int64_t time_;
    std::chrono::steady_clock::time_point deadline_;
    const Tick& tick_;
    std::vector<Answer> answers_;
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
    simdjson::dom::parser parser_;
    std::string fatal_;
};

}  // namespace

std::vector<Answer> ask_prometheus(const PrometheusSettings& settings, const std::vector<std::vector<Term>>& questions,
                                   std::int64_t time, std::chrono::steady_clock::time_point deadline,
                                   const Tick& tick) {
    return Client{settings, questions, time, deadline, tick}.run();
}

std::string promql_string(std::string_view text) {
    std::string literal = "\"";
    for (const char c : text) {
        const bool is_plain = is_letter(c) || is_digit(c) || contains("-_.|", {&c, 1});
        literal += is_plain ? std::string{c} : fmt::format("\\x{:02x}", static_cast<std::uint8_t>(c));
    }
    return literal + "\"";
}

}  // namespace sluice
