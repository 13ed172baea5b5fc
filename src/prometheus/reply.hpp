// The JSON of Prometheus' query API, whether it came from a server or was saved.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

struct TimeSeries {
    struct Sample {
        std::int64_t time_ms = 0;
        double value = 0;
    };

    std::map<std::string, std::string, std::less<>> labels;
    std::vector<Sample> samples;  // those that are finite

    std::string_view label(std::string_view name) const {
        const auto found = labels.find(name);
        return found == labels.end() ? std::string_view{} : found->second;
    }
};

struct PrometheusReply {
    std::vector<TimeSeries> series;  // of a matrix or a vector
    std::vector<std::string> names;  // of labels, or their values
    std::string error;               // the server's words, if it refused
    std::string why_partial;         // a server that could not reach all its data still answers with success
};

// Nothing unless all of the text is a well-formed answer.
std::optional<PrometheusReply> parse_reply(const std::string& json);

}  // namespace sluice
