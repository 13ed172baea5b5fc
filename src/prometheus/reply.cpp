#include "prometheus/reply.hpp"

#include <simdjson.h>

#include <charconv>
#include <cmath>

namespace sluice {
namespace {

using Element = simdjson::simdjson_result<simdjson::dom::element>;

std::string_view text_at(const Element& element) {
    std::string_view text;
    return element.get(text) == simdjson::SUCCESS ? text : "";
}

// [1767225630.5, "12"]
bool add_sample(const Element& pair, TimeSeries& series) {
    double time_s = 0;
    if (pair.at(0).get(time_s) != simdjson::SUCCESS || time_s < 0 || time_s > 1e12) return false;
    std::string_view number = text_at(pair.at(1));
    if (number.starts_with('+')) number.remove_prefix(1);
    double value = 0;
    const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), value);
    if (error == std::errc::invalid_argument || end != number.data() + number.size()) return false;
    if (error == std::errc{} && std::isfinite(value)) series.samples.push_back({std::llround(time_s * 1000), value});
    return true;
}

bool read_series(simdjson::dom::element element, TimeSeries& series) {
    simdjson::dom::object labels;
    if (element["metric"].get(labels) != simdjson::SUCCESS) return false;
    for (auto [name, value] : labels) series.labels.emplace(name, text_at(Element{simdjson::dom::element{value}}));
    simdjson::dom::array pairs;
    if (element["values"].get(pairs) != simdjson::SUCCESS) return add_sample(element["value"], series);
    series.samples.reserve(pairs.size());
    bool is_whole = true;
    for (const auto pair : pairs) is_whole = is_whole && add_sample(Element{simdjson::dom::element{pair}}, series);
    return is_whole;
}

std::string why_partial(simdjson::dom::element document) {
    bool is_partial = false;
    if (document["isPartial"].get(is_partial) == simdjson::SUCCESS && is_partial) return "it is marked isPartial";
    const Element warning = document["warnings"].at(0);
    if (warning.error() != simdjson::SUCCESS) return "";
    return std::string{text_at(warning).empty() ? "it has a warning" : text_at(warning)};
}

}  // namespace

std::optional<PrometheusReply> parse_reply(const std::string& json) {
    simdjson::dom::parser parser;
    simdjson::dom::element document;
    if (parser.parse(json).get(document) != simdjson::SUCCESS) return std::nullopt;
    PrometheusReply reply;
    if (text_at(document["status"]) != "success") {
        reply.error = text_at(document["error"]);
        return reply.error.empty() ? std::nullopt : std::optional{reply};
    }
    reply.why_partial = why_partial(document);
    simdjson::dom::array items;
    if (document["data"].get(items) == simdjson::SUCCESS) {
        for (const auto name : items) reply.names.emplace_back(text_at(Element{simdjson::dom::element{name}}));
    } else if (document["data"]["result"].get(items) == simdjson::SUCCESS) {
        for (const auto item : items) {
            if (!read_series(item, reply.series.emplace_back())) return std::nullopt;
        }
    } else if (simdjson::dom::element data; document["data"].get(data) != simdjson::SUCCESS || !data.is_null()) {
        return std::nullopt;
    }
    return reply;
}

}  // namespace sluice
