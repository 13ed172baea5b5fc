#include "jobstats/prometheus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/numbers.hpp"
#include "base/text.hpp"
#include "model/host_list.hpp"
#include "prometheus/client.hpp"

namespace sluice {
namespace {

constexpr std::size_t batch_size = 25;

class Batches {
public:
    Batches(const PrometheusSettings& settings, const std::vector<std::vector<Term>>& questions, std::int64_t time,
            std::chrono::steady_clock::time_point deadline, const Tick& tick)
        : client_{settings, deadline}, questions_{questions}, time_{time}, tick_{tick}, answers_(questions.size()) {}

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

    bool take_points(const PrometheusReply& reply, std::size_t first, std::size_t last) {
        for (const TimeSeries& series : reply.series) {
            const Maybe index = parse_digits(series.label("sluice_job"));
            if (index < static_cast<std::int64_t>(first) || index >= static_cast<std::int64_t>(last)) return false;
            if (series.samples.empty() || series.samples.front().value < 0) continue;
            answers_[static_cast<std::size_t>(*index)].points.push_back(
                {std::string{series.label("sluice_term")}, std::string{without_port(series.label("instance"))},
                 fmt::format("{}.{}", series.label("minor_number"), series.label("GPU_I_ID")),
                 series.samples.front().value});
        }
        return reply.names.empty();
    }

    void ask(std::size_t first, std::size_t last) {
        PrometheusClient::Result result = client_.query(query_for(first, last), time_, tick_);
        if (result.is_too_much && last - first > 1) {
            ask(first, (first + last) / 2);
            return ask((first + last) / 2, last);
        }
        if (!take_points(result.reply, first, last)) result.problem = "Prometheus answered 200, but another question";
        for (std::size_t index = first; index < last; ++index) answers_[index].problem = result.problem;
    }

    PrometheusClient client_;
    const std::vector<std::vector<Term>>& questions_;
    std::int64_t time_;
    const Tick& tick_;
    std::vector<Answer> answers_;
};

}  // namespace

std::vector<Answer> ask_prometheus(const PrometheusSettings& settings, const std::vector<std::vector<Term>>& questions,
                                   std::int64_t time, std::chrono::steady_clock::time_point deadline,
                                   const Tick& tick) {
    return Batches{settings, questions, time, deadline, tick}.run();
}

}  // namespace sluice
