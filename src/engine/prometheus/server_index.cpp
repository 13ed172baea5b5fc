#include "engine/prometheus/server_index.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "engine/prometheus/scrapes.hpp"

namespace sluice {
namespace {

constexpr std::int64_t longest_empty_start_s = 8 * day_s;

// The node that this label alone names for one of the metrics, if any.
std::string node_by(const std::string& label, const std::string& value, const std::vector<std::string>& metrics) {
    for (const std::string& metric : metrics) {
        if (std::string node = node_of({{{"__name__", metric}, {label, value}}, {}}); !node.empty()) return node;
    }
    return "";
}

}  // namespace

ServerIndex::ServerIndex(const PrometheusSettings& server, const MetricChanges& metrics, Tick tick)
    : server_{server}, table_{metrics, "telemetry-metrics"}, tick_{std::move(tick)}, client_{server} {}

std::vector<std::string> ServerIndex::names(std::string_view label, std::string_view match, Window span) {
    if (!problem_.empty()) return {};
    auto result = client_.names(label, match, span.start, span.end, tick_);
    problem_ = std::move(result.problem);
    std::ranges::sort(result.reply.names);
    return std::move(result.reply.names);
}

std::vector<std::string> ServerIndex::metrics_in(Window span) {
    std::vector<std::string> known = names("__name__", "", span);
    std::erase_if(known, [&](const std::string& name) { return !table_.find(name); });
    return known;
}

void ServerIndex::load(Window span, bool is_exact) {
    metrics_ = metrics_in(span);
    if (metrics_.empty()) return;
    // Years of jobs would otherwise mean thousands of requests for times that the server no longer keeps.
    for (std::int64_t end = span.end; end - span.start > longest_empty_start_s && problem_.empty();) {
        const std::int64_t middle = span.start + (end - span.start) / 2;
        (metrics_in({span.start, middle}).empty() ? span.start : end) = middle;
    }
    start_s_ = span.start;
    std::vector<std::string> labels = names("", "", span);
    // VictoriaMetrics 1.79 can leave labels in capitals out of that list.
    if (!is_listed(labels, "Hostname")) labels.emplace_back("Hostname");
    for (const std::string& label : labels) {
        if (node_by(label, "node", metrics_).empty()) continue;
        for (const std::string& value : names(label, is_exact ? selector() : "", span)) {
            if (const std::string node = node_by(label, value, metrics_); !node.empty())
                values_[node][label].insert(value);
        }
    }
}

bool ServerIndex::has_cgroups() const {
    return std::ranges::any_of(metrics_,
                               [&](const std::string& name) { return is_of_cgroup(table_.find(name)->measure); });
}

std::set<std::string> ServerIndex::nodes() const {
    std::set<std::string> nodes;
    for (const auto& [node, labels] : values_) nodes.insert(node);
    return nodes;
}

std::string ServerIndex::selector(const std::vector<std::string>& matchers) const {
    std::vector<std::string> all{fmt::format("__name__=~\"{}\"", join(metrics_, "|"))};
    all.insert(all.end(), matchers.begin(), matchers.end());
    if (!server_.selector.empty()) all.push_back(server_.selector);
    return "{" + join(all, ",") + "}";
}

std::vector<std::string> ServerIndex::selectors_of(const std::string& node) const {
    const auto found = values_.find(node);
    if (found == values_.end()) return {};
    std::vector<std::string> selectors;
    std::vector<std::string> matchers;
    for (const auto& [label, values] : found->second) {
        std::string pattern;
        for (const std::string& value : values) {
            if (!pattern.empty()) pattern += '|';
            for (const char c : value) pattern.append(contains(R"(\.+*?()|[]{}^$)", {&c, 1}) ? "\\" : "") += c;
        }
        matchers.push_back(fmt::format("{}=~{}", label, promql_string(pattern)));
        selectors.push_back(selector(matchers));
        matchers.back()[label.size()] = '!';
    }
    return selectors;
}

}  // namespace sluice
