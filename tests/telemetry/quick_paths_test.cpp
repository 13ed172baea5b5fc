// A log gives the same sums whether its lines go the quick way or, because of their line ends, the general one.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/line_blocks.hpp"
#include "exchange/wire.hpp"
#include "support/mutation.hpp"
#include "support/scratch.hpp"
#include "telemetry/telemetry_reader.hpp"

namespace sluice {
namespace {

constexpr std::int64_t start_s = 1'773'100'800;  // 2026-03-10T00:00:00
using Lines = std::vector<std::string>;

// `ending` gives each line's end, by its number.
template <class Ending>
std::string reduced(TelemetryFormat format, const Lines& lines, Ending ending) {
    std::string text;
    for (std::size_t i = 0; i < lines.size(); ++i) text += lines[i] + ending(i);
    const std::size_t size = text.size();
    text.append(LineBlocks::padding_bytes, '\n');

    const JobsByNode jobs{{"n1",
                           {{.record_id = 1,
                             .start_s = start_s,
                             .end_s = start_s + day_s,
                             .gpus = 99,
                             .on_gpus = true,
                             .is_wanted = true}}}};
    const Attribution attribution{jobs};
    const CoveredUntil covered_until;
    TelemetrySettings settings;
    settings.max_gap_s = 300;
    settings.states_until_s = start_s + day_s;
    settings.sums_power = true;
    settings.makes_profiles = true;
    Reducer reducer{"log", format, attribution, covered_until, settings};
    const std::string node = "n1";
    const ReaderSetup setup{reducer, node, settings.fields, settings.zone};
    const auto reader =
        format == TelemetryFormat::smi_csv ? smi_csv_reader(setup) : exporter_text_reader(setup, {}, no_tick);
    reader->read({text.data(), size}, 0);
    reader->finish();
    Reduction result = reducer.finish();
    EXPECT_FALSE(result.report.series.empty());
    return to_bytes(result.report.series) + to_bytes(result.sums_by_host_rank[0]) +
           to_bytes(result.report.rejected.count());
}

std::string plain(std::size_t /*line*/) {
    return "\n";
}

TEST(QuickPaths, ReduceNvidiaSmiRowsAsTheGeneralReaderDoes) {
    const std::array forms{"2026/03/10 {0:02}:{1:02}:00.120, {2}, {3} %, {4} MiB, 81920 MiB, {5}.{1:02} W, {3}",
                           "\"2026-03-10T{0:02}:{1:02}:07\",{2},\"{3},5\",{4}.0,81920,{5},P{2}",
                           "2026/03/10 {0:02}:{1:02}:00.120, {2}, [N/A], {4}.25 MiB, 81920 MiB, {5}.1234 W, 1.{3}"};
    std::mt19937 random{11};
    for (std::size_t round = 0; round < 300; ++round) {
        Lines lines{"timestamp, index, utilization.gpu, memory.used, memory.total, power.draw, pstate"};
        for (int minute = 0; minute < 100; ++minute) {
            for (int gpu = 0; gpu < 2; ++gpu) {
                const std::string row =
                    fmt::format(fmt::runtime(forms[round % forms.size()]), minute / 60, minute % 60, gpu,
                                random() % 104, random() >> (9 + random() % 20), random() % 900);
                lines.push_back(random() % 20 == 0 ? mutated(row, "0159.,%[ ", random) : row);
            }
            if (round % 7 == 0) lines.push_back(lines[0]);
        }
        const auto never_alike = [](std::size_t line) { return std::string(line % 13, ' ') + "\n"; };
        ASSERT_EQ(reduced(TelemetryFormat::smi_csv, lines, plain),
                  reduced(TelemetryFormat::smi_csv, lines, never_alike))
            << round;
    }
}

TEST(QuickPaths, ReduceExporterTextAsTheGeneralReaderDoes) {
    std::mt19937 random{12};
    for (int round = 0; round < 100; ++round) {
        Lines lines;
        for (std::int64_t scrape = 0; scrape < 60; ++scrape) {
            for (const char* metric : {"GPU_UTIL", "FB_USED", "GPU_TEMP", "POWER_USAGE"}) {
                for (int gpu = 0; gpu < 2; ++gpu) {
                    const std::string fraction = random() % 2 == 0 ? "" : fmt::format(".{}", random() >> random() % 32);
                    const std::string line = fmt::format(R"(DCGM_FI_DEV_{}{{gpu="{}"}} {}{} {}000)", metric, gpu,
                                                         random() % 104, fraction, start_s + 30 * scrape);
                    lines.push_back(random() % 20 == 0 ? mutated(line, "019.e}\" ", random) : line);
                }
            }
        }
        const auto with_returns = [](std::size_t /*line*/) { return "\r\n"; };
        ASSERT_EQ(reduced(TelemetryFormat::exporter_text, lines, plain),
                  reduced(TelemetryFormat::exporter_text, lines, with_returns))
            << round;
    }
}

}  // namespace
}  // namespace sluice
