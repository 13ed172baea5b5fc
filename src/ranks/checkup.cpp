#include "ranks/checkup.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <limits>

#include "exchange/mpi_version.hpp"
#include "telemetry/spool/spool_reader.hpp"

namespace sluice {
namespace {

constexpr int clock_readings = 5;

class Surveyor {
public:
    Surveyor(const TelemetrySettings& settings, const Tick& tick, std::chrono::milliseconds patience,
             HostReader read_on_host)
        : settings_{settings}, tick_{tick}, patience_{patience}, read_on_host_{std::move(read_on_host)} {}

    TelemetrySurvey survey(const TelemetrySource& source) {
        survey_.paths = source.paths;
        for (const std::string& path : source.paths) {
            survey_.used_up_a_pipe = survey_.used_up_a_pipe || is_stream(path);
            add_path(source, path);
        }
        return std::move(survey_);
    }

private:
    void attempt(const std::function<void()>& work) {
        try {
            work();
        } catch (const Error& error) {
            survey_.problems.emplace_back(error.what());
        }
    }

    void add_path(TelemetrySource source, const std::string& path) {
        source.paths = {path};
        const Tick tick =
            is_stream(path) ? with_stall_timeout(tick_, patience_, path + " is a pipe that gives nothing") : tick_;
        InputResolver resolver;
        std::vector<TelemetryFile> logs;
        attempt([&] { logs = find_logs(source, settings_, resolver, tick); });
        for (const TelemetryFile& log : logs) attempt([&] { add_log(log); });
    }

    void add_log(const TelemetryFile& log) {
        if (!log.input.passed_over.empty()) return;
        FileReport report = reduce_log(log, settings_, Attribution{{}}, {}, tick_, read_on_host_).report;
        if (!report.problem.empty()) fail("{}", report.problem);
        using enum TelemetryFormat;
        if (log.format == prolog_log || log.format == smi_processes || log.format == profile) {
            ++survey_.files_of_jobs;
            return;
        }
        if (log.format == spool) {
            const SpoolRecord last = newest_record(log.input.open(), tick_);
            for (const GapEntry& gap : last.gaps)
                survey_.gaps.push_back(
                    fmt::format("{} on {}: {}", printable(gap.source), last.node, printable(gap.detail)));
        }
        survey_.nodes_with_other_figures.merge(report.nodes_of_all_jobs);
        for (const SeriesReport& series : report.series) {
            std::int64_t& newest = survey_.newest_ms_by_node.try_emplace(series.key.node, no_time).first->second;
            newest = std::max(newest, *std::max_element(series.sure_last_ms.begin(), series.sure_last_ms.end()));
        }
    }

    const TelemetrySettings& settings_;
    const Tick& tick_;
    std::chrono::milliseconds patience_;
    HostReader read_on_host_;
    TelemetrySurvey survey_;
};

RankFacts own_facts(Link& link, Role role, const CheckupOrder& order, const TelemetrySource& source,
                    const HostReader& read_on_host = nullptr) {
    // Carries another rank's failure past the code that notes this one's problems.
    struct OtherRankFailed {
        Error error;
    };
    const Tick tick = [&](std::uint64_t /*bytes*/) {
        try {
            link.tick(0);
        } catch (const Error& error) {
            throw OtherRankFailed{error};
        }
    };
    utsname system{};
    ::uname(&system);
    try {
        return {role,
                system.nodename,
                system.machine,
                mpi_version(),
                find_card(order.sysfs_root, tick),
                Surveyor{order.settings, tick, link.timeout(), read_on_host}.survey(source)};
    } catch (const OtherRankFailed& failure) {
        throw Error{failure.error};
    }
}

struct ClockReading {
    std::int64_t offset_us = 0;
    std::int64_t error_us = std::numeric_limits<std::int64_t>::max();
};

// The other clock was read between question and answer, so the quickest exchange tells most.
ClockReading read_clock(Team& team, int other) {
    ClockReading best;
    for (int i = 0; i < clock_readings; ++i) {
        const std::int64_t asked = system_time_us();
        team.send(other, Topic::clock, i);
        const auto theirs = team.receive<std::int64_t>(other, Topic::clock);
        const std::int64_t half = (system_time_us() - asked) / 2;
        if (half < best.error_us) best = {theirs - asked - half, half};
    }
    return best;
}

}  // namespace

Tick with_stall_timeout(Tick tick, std::chrono::milliseconds patience, std::string complaint) {
    return [tick = std::move(tick), patience, complaint = std::move(complaint),
            last_read = Link::Clock::now()](std::uint64_t bytes) mutable {
        tick(bytes);
        if (bytes > 0) last_read = Link::Clock::now();
        if (Link::Clock::now() - last_read > patience) fail("{}", complaint);
    };
}

std::int64_t system_time_us() {
    using namespace std::chrono;
    return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

std::vector<RankFacts> lead_checkup(Link& link, const CheckupOrder& order, const TelemetrySource& source,
                                    std::chrono::milliseconds timeout, const HostReader& read_on_host) {
    Team team{link, Role::host, timeout, Purpose::checkup};
    // All clocks first, while no rank is busy.
    std::vector<ClockReading> clocks{{0, 0}};
    for (int other = 1; other < link.size(); ++other) clocks.push_back(read_clock(team, other));
    for (int other = 1; other < link.size(); ++other) team.send(other, Topic::checkup, order);
    std::vector<RankFacts> ranks{own_facts(link, Role::host, order, source, read_on_host)};
    for (int other = 1; other < link.size(); ++other) {
        const ClockReading& clock = clocks[ranks.size()];
        RankFacts& facts = ranks.emplace_back(team.receive<RankFacts>(other, Topic::checkup));
        facts.clock_offset_us = clock.offset_us;
        facts.clock_error_us = clock.error_us;
    }
    return ranks;
}

Team join_run(Link& link, Role role, const TelemetrySource& source, const WallClock& clock) {
    Team team{link, role, {}};
    if (team.purpose() != Purpose::checkup) return team;
    for (int i = 0; i < clock_readings; ++i) {
        team.receive<int>(0, Topic::clock);
        team.send(0, Topic::clock, clock());
    }
    const auto order = team.receive<CheckupOrder>(0, Topic::checkup);
    team.send(0, Topic::checkup, own_facts(link, role, order, source));
    return {link, role, {}};
}

}  // namespace sluice
