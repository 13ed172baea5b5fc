#include "app/device/collect.hpp"

#include <chrono>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <set>
#include <thread>

#include "app/argument_parser.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "collector/exporters.hpp"
#include "collector/port_counters.hpp"
#include "model/host_list.hpp"
#include "model/quantities.hpp"
#include "telemetry/spool/spool_writer.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using Steady = std::chrono::steady_clock;

struct Options {
    std::string spool, node, timeout;
    std::string max_size = "128M", interval = "30", sysfs = "/sys";
    std::vector<std::string> exporters, metrics, ports;
    Maybe count;
};

std::optional<std::string> parse(const std::vector<std::string>& arguments, Options& options) {
    ArgumentParser parser{"sluice-device collect", "Keeps one node's GPU, job and network figures in a spool.",
                          "Read the spool with --telemetry FILE, also while this runs."};
    parser.add_text("--spool", "FILE", options.spool, "The file to keep the records in");
    parser.add_texts("--exporter", "URL", options.exporters, "An exporter of the node: HOST:PORT or a URL");
    parser.add_text("--node", "NAME", options.node, "The node's name in Slurm (default: the exporters' host)");
    parser.add_text("--max-size", "SIZE", options.max_size, "The spool's cap (default: 128M)");
    parser.add_text("--interval", "SECONDS", options.interval, "The time between records (default: 30)");
    parser.add_text("--scrape-timeout", "SECONDS", options.timeout,
                    "The longest wait for an exporter (default: 10, or half the interval if less)");
    parser.add_texts("--metric", "NAME=MEASURE:UNIT", options.metrics, "A change to the metric table");
    parser.add_texts("--port", "NAME", options.ports,
                     "An interface or InfiniBand DEVICE/PORT to count (default: pf0hpf and its like)");
    parser.add_text("--sysfs", "DIR", options.sysfs, "Where sysfs is (default: /sys)");
    parser.add_count("--count", "N", options.count, "Stop after this many records");
    return parser.parse(arguments);
}

milliseconds duration_of(std::string_view option, std::string_view text, milliseconds most) {
    std::string_view rest = text;
    const Maybe ms = take_scaled(rest, 1000);
    if ((!rest.empty() && rest != "s") || ms < 10 || ms > most.count()) {
        fail_usage("{} must be from 0.01 to {} seconds, not {}", option, static_cast<double>(most.count()) / 1000,
                   excerpt(text));
    }
    return milliseconds{*ms};
}

std::uint64_t cap_of(const std::string& text) {
    const auto bytes = static_cast<std::uint64_t>(parse_size_bytes(text, 1).value_or(0));
    if (bytes < least_spool_bytes || bytes > most_spool_bytes) {
        fail_usage("--max-size must be from 32K to 64G, such as 128M, not {}", excerpt(text));
    }
    return bytes;
}

MetricTable table_of(const std::vector<std::string>& texts) {
    MetricChanges changes;
    for (std::string_view text : texts) {
        const std::string name{trim(take_until(text, '='))};
        changes[name] = text;
    }
    return {changes, "--metric"};
}

std::vector<Exporter> exporters_of(const std::vector<std::string>& texts) {
    if (texts.size() > max_exporters) fail_usage("--exporter is given more than the limit of {} times", max_exporters);
    std::vector<Exporter> exporters;
    exporters.reserve(texts.size());
    for (const std::string& text : texts) exporters.push_back(parse_exporter(text));
    return exporters;
}

// A card's own name is not its host's, so this machine's name stands only for exporters on this machine.
std::string node_of(const std::string& given, const std::vector<Exporter>& exporters) {
    if (std::string node = node_key(trim(given)); !node.empty()) return node;
    std::set<std::string> names;
    for (const Exporter& exporter : exporters) {
        const bool is_here = is_listed({"localhost", "127.0.0.1", "[::1]"}, lower(exporter.host));
        names.insert(node_key(is_here ? host_name() : exporter.host));
    }
    if (names.size() != 1 || names.begin()->find_first_not_of("0123456789.") == std::string::npos ||
        names.begin()->starts_with('[')) {
        fail_usage("no one host name in --exporter tells which node this is; give its Slurm name with --node");
    }
    return *names.begin();
}

std::int64_t now_ms() {
    return std::chrono::duration_cast<milliseconds>(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Holds back SIGTERM and SIGINT until the collector is between records.
class StopSignals {
public:
    StopSignals() {
        sigemptyset(&signals_);
        sigaddset(&signals_, SIGTERM);
        sigaddset(&signals_, SIGINT);
        pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    }

    bool come_before(Steady::time_point deadline) const {
        do {
            const std::int64_t ns = std::max(std::chrono::nanoseconds{deadline - Steady::now()}, 0ns).count();
            const timespec wait{ns / 1'000'000'000, ns % 1'000'000'000};
            if (::sigtimedwait(&signals_, nullptr, &wait) > 0) return true;
        } while (Steady::now() < deadline);
        return false;
    }

private:
    sigset_t signals_{};
};

// Speaks when a gap opens or closes, not at each record.
void log_changes(const std::vector<GapEntry>& before, const std::vector<GapEntry>& now, Log& log) {
    for (const GapEntry& gap : now) {
        const auto same = [&](const GapEntry& each) { return each.source == gap.source && each.cause == gap.cause; };
        if (std::none_of(before.begin(), before.end(), same))
            log.warning(fmt::format("gap in {}: {}", gap.source, gap.detail));
    }
    for (const GapEntry& gap : before) {
        const auto same = [&](const GapEntry& each) { return each.source == gap.source; };
        if (std::none_of(now.begin(), now.end(), same)) log.info(fmt::format("the gap in {} has ended", gap.source));
    }
}

void store(SpoolRecord& record, SpoolWriter& spool) {
    if (spool.append(record)) return;
    const GapEntry gap{"spool", GapCause::too_large,
                       "a record does not fit a segment; start a spool with a larger --max-size"};
    record = {record.time_ms, record.interval_ms, record.node, {}, {}, {}, {gap}};
    if (!spool.append(record)) fail_usage("--node is too long");
}

void run(const Options& options, Log& log) {
    if (options.spool.empty()) fail_usage("sluice-device collect needs --spool FILE");
    const milliseconds interval = duration_of("--interval", options.interval, 1h);
    const milliseconds timeout = options.timeout.empty() ? std::min<milliseconds>(10s, interval / 2)
                                                         : duration_of("--scrape-timeout", options.timeout, 60s);
    const MetricTable table = table_of(options.metrics);
    const std::vector<Exporter> exporters = exporters_of(options.exporters);
    if (options.sysfs != Options{}.sysfs && !std::filesystem::is_directory(options.sysfs + "/class")) {
        fail_usage("--sysfs {} has no folder named class", options.sysfs);
    }
    PortCounters ports{options.sysfs, options.ports};
    if (exporters.empty() && options.ports.empty() && !ports.refresh()) {
        fail_usage("there is nothing to collect; give --exporter HOST:PORT or --port NAME");
    }
    const std::string node = node_of(options.node, exporters);
    const StopSignals stop;
    SpoolWriter spool{options.spool, cap_of(options.max_size)};
    log.info(fmt::format("collecting node {} into {}", node, options.spool));

    std::vector<GapEntry> open_gaps;
    for (std::int64_t records = 1;; ++records) {
        const Steady::time_point start = Steady::now();
        SpoolRecord record{now_ms(), interval.count(), node, {}, {}, {}, {}};
        // The driver fetches the fresh figures in the background.
        if (ports.refresh()) std::this_thread::sleep_for(std::min<milliseconds>(100ms, interval / 4));
        ports.read(now_ms(), record);
        scrape_exporters(exporters, table, timeout, record);
        store(record, spool);
        log_changes(open_gaps, record.gaps, log);
        open_gaps = std::move(record.gaps);
        if (records == options.count || stop.come_before(start + interval)) return;
    }
}

}  // namespace

void collect(const std::vector<std::string>& arguments, Log& log) {
    Options options;
    if (const auto text = parse(arguments, options)) {
        std::fputs(text->c_str(), stdout);
    } else {
        run(options, log);
    }
}

}  // namespace sluice
