#include "engine/prometheus/scrapes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <tuple>

#include <map>
#include <optional>
#include <utility>
#include "base/byte_stream.hpp"
#include "base/error.hpp"
#include "base/line_blocks.hpp"
#include "base/text.hpp"
#include "prometheus/http.hpp"
#include "telemetry/exporter/exposition.hpp"

namespace sluice {
namespace {

constexpr std::size_t block_bytes = std::size_t{256} << 10;
constexpr std::int64_t lookback_ms = 300'000;

struct ScrapedLine {
    std::int64_t time_ms = 0;
    std::size_t series = 0;
    double value = 0;
};

// The times of an answer's points.
struct AnswerGrid {
    std::set<std::int64_t> times;
    std::int64_t step_ms = all_time.until_ms;

    // Nothing if they are the stored samples with their true times, which lie on no grid.
    static std::optional<AnswerGrid> of(const std::vector<TimeSeries>& series) {
        AnswerGrid grid;
        for (const TimeSeries& each : series) {
            for (const TimeSeries::Sample& sample : each.samples) grid.times.insert(sample.time_ms);
        }
        const std::vector<std::int64_t> sorted{grid.times.begin(), grid.times.end()};
        for (std::size_t i = 1; i < sorted.size(); ++i)
            grid.step_ms = std::min(grid.step_ms, sorted[i] - sorted[i - 1]);
        const auto is_on_grid = [&](std::int64_t time_ms) { return (time_ms - sorted.front()) % grid.step_ms == 0; };
        return std::ranges::all_of(sorted, is_on_grid) ? std::optional{std::move(grid)} : std::nullopt;
    }

    bool breaks_off_after(std::int64_t time_ms) const {
        return !times.contains(time_ms + step_ms) && time_ms != *times.rbegin();
    }
};

// The same for the series that follow each other as a GPU's jobs change.
std::string lineage_of(const TimeSeries& series) {
    const std::string text = labels_text(series);
    const Labels labels = parse_labels(text, series.label("__name__")).value_or(Labels{});
    const std::string gpu = labels.gpu_key();
    return fmt::format("{} {} {}", series.label("__name__"), labels.node(), gpu.empty() ? text : gpu);
}

// `starts` are the times at which a series of its lineage begins or resumes.
void drop_repeats(TimeSeries& series, const AnswerGrid& grid, const std::set<std::int64_t>& starts) {
    const std::vector<TimeSeries::Sample> all = std::exchange(series.samples, {});
    std::vector<TimeSeries::Sample>& kept = series.samples;
    std::size_t run_begin = 0;
    for (std::size_t i = 0; i < all.size(); ++i) {
        kept.push_back(all[i]);
        const std::int64_t time_ms = all[i].time_ms;
        if (i + 1 < all.size() && all[i + 1].time_ms - time_ms <= grid.step_ms) continue;
        std::int64_t doubted_from_ms = std::max(time_ms - lookback_ms, kept[run_begin].time_ms) + 1;
        if (!grid.breaks_off_after(time_ms)) {
            const auto successor = starts.lower_bound(doubted_from_ms);
            doubted_from_ms = successor == starts.end() ? all_time.until_ms : *successor;
        }
        while (kept.back().time_ms >= doubted_from_ms && kept[kept.size() - 2].value == all[i].value) kept.pop_back();
        run_begin = kept.size();
    }
}

// `query_range` repeats a value for five minutes after a series' last sample, unless the server has marked its end.
// Such points are dropped where all series break off, and where the GPU's next series has begun.
void drop_invented_points(std::vector<TimeSeries>& series) {
    for (TimeSeries& each : series) std::ranges::stable_sort(each.samples, {}, &TimeSeries::Sample::time_ms);
    const auto grid = AnswerGrid::of(series);
    if (!grid) return;
    std::map<std::string, std::set<std::int64_t>> starts;
    for (const TimeSeries& each : series) {
        std::set<std::int64_t>& its_starts = starts[lineage_of(each)];
        for (std::size_t i = 0; i < each.samples.size(); ++i) {
            if (i == 0 || each.samples[i].time_ms - each.samples[i - 1].time_ms > grid->step_ms)
                its_starts.insert(each.samples[i].time_ms);
        }
    }
    for (TimeSeries& each : series) drop_repeats(each, *grid, starts[lineage_of(each)]);
}

}  // namespace

std::string labels_text(const TimeSeries& series) {
    std::string text;
    for (const auto& [name, value] : series.labels) {
        // Prometheus 3 allows any name, but no exporter's label that matters has an odd one.
        const auto in_label = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
        if (name == "__name__" || !std::ranges::all_of(name, in_label)) continue;
        text.append(text.empty() ? "" : ",").append(name).append("=\"");
        for (const char c : value) {
            if (c == '\\' || c == '"' || c == '\n') text += '\\';
            text += c == '\n' ? 'n' : c;
        }
        text += '"';
    }
    return text;
}

std::string node_of(const TimeSeries& series) {
    return parse_labels(labels_text(series), series.label("__name__")).value_or(Labels{}).node();
}

void replay_scrapes(const std::vector<TimeSeries>& series, TelemetryReader& reader, const Tick& tick) {
    std::vector<std::pair<std::string, const TimeSeries*>> starts;
    starts.reserve(series.size());
    for (const TimeSeries& each : series)
        starts.emplace_back(fmt::format("{}{{{}}}", printable(each.label("__name__")), labels_text(each)), &each);
    std::ranges::sort(starts);
    std::vector<ScrapedLine> lines;
    for (std::size_t index = 0; index < starts.size(); ++index) {
        for (const auto& [time_ms, value] : starts[index].second->samples) lines.push_back({time_ms, index, value});
    }
    std::ranges::sort(lines, {},
                      [](const ScrapedLine& line) { return std::tie(line.time_ms, line.series, line.value); });

    std::string block;
    for (const ScrapedLine& line : lines) {
        fmt::format_to(std::back_inserter(block), "{} {} {}\n", starts[line.series].first, line.value, line.time_ms);
        if (block.size() < block_bytes && &line != &lines.back()) continue;
        const std::size_t size = block.size();
        reader.read({block.append(LineBlocks::padding_bytes, '\0').data(), size}, 0);
        block.clear();
        tick(0);
    }
}

void read_saved_answer(const TelemetryFile& log, TelemetryReader& reader, const Tick& tick) {
    const std::string& name = log.input.name;
    const File file = log.input.open();
    const std::uint64_t most = is_plain(file) ? std::min<std::uint64_t>(file.size(), max_reply_bytes) : max_reply_bytes;
    std::string json = read_start(file, most + 1);
    tick(log.size);
    if (json.size() > max_reply_bytes) {
        fail("{} passes the limit of {} MiB for an answer of Prometheus; save shorter times, or give the server's URL",
             name, max_reply_bytes >> 20);
    }
    json.erase(0, json.size() - without_bom(json).size());
    auto reply = parse_reply(json);
    if (!reply) fail("{} is not one whole answer of Prometheus; save it again, with one answer in each file", name);
    if (!reply->error.empty()) fail("{} holds an error of Prometheus: {}", name, printable(reply->error));
    if (!reply->why_partial.empty())
        fail("{} holds only part of Prometheus' answer ({}); save it again", name, printable(reply->why_partial));
    if (std::ranges::any_of(reply->series, [](const TimeSeries& each) { return each.label("__name__").empty(); }))
        fail("{} has a series without a metric's name; ask for the metrics themselves, with no function or sum", name);
    drop_invented_points(reply->series);
    replay_scrapes(reply->series, reader, tick);
}

}  // namespace sluice
