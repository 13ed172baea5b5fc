#include "engine/prometheus/server_reader.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "engine/prometheus/scrapes.hpp"

namespace sluice {
namespace {

constexpr std::int64_t shortest_chunk_s = 60;
constexpr int successes_before_doubling = 32;

}  // namespace

// Servers differ on whether a range holds its two ends, so it is a second longer on each side, and is cut here.
std::optional<std::vector<TimeSeries>> ServerReader::fetch(const TelemetryFile& log, Window chunk, const Tick& tick) {
    const std::int64_t length_s = chunk.end - chunk.start;
    std::vector<TimeSeries> all;
    for (const std::string& selector : log.part->selectors) {
        auto result = client_->query(fmt::format("{}[{}s]", selector, length_s + 2), chunk.end + 1, tick);
        tick(result.bytes);
        if (result.is_too_much && length_s > shortest_chunk_s) return std::nullopt;
        if (!result.problem.empty()) fail("{}", result.problem);
        for (TimeSeries& series : result.reply.series) {
            std::erase_if(series.samples, [&](const TimeSeries::Sample& sample) {
                return sample.time_ms < chunk.start * 1000 || sample.time_ms >= chunk.end * 1000;
            });
            // A node's target may also serve the series of other nodes, as a gateway does.
            if (node_of(series) == log.node) all.push_back(std::move(series));
        }
    }
    return all;
}

void ServerReader::read(const TelemetryFile& log, TelemetryReader& reader, const Tick& tick) {
    if (!client_) client_.emplace(log.part->server);
    for (const Window& time : log.part->times) {
        for (std::int64_t reached = time.start; reached < time.end;) {
            const Window chunk{reached, std::min(time.end, reached + chunk_s_)};
            const auto series = fetch(log, chunk, tick);
            if (!series) {
                chunk_s_ = std::max(shortest_chunk_s, (chunk.end - chunk.start) / 2);
                successes_ = 0;
                continue;
            }
            replay_scrapes(*series, reader, tick);
            reached = chunk.end;
            if (++successes_ % successes_before_doubling == 0) chunk_s_ = std::min(longest_chunk_s, 2 * chunk_s_);
        }
    }
}

}  // namespace sluice
