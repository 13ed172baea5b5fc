// sluice-device: a rank that reduces telemetry next to its source, or the collector.
#include <csignal>
#include <cstdio>

#include <algorithm>
#include "app/argument_parser.hpp"
#include "app/device/collect.hpp"
#include "base/precautions.hpp"
#include "base/text.hpp"
#include "ranks/rank.hpp"
#include "ranks/telemetry_worker.hpp"

namespace sluice {
namespace {

void work(Link& link, const std::vector<std::string>& arguments) {
    TelemetrySource source;
    std::string fields;
    ArgumentParser parser{
        "sluice-device", "A rank of sluice that reduces GPU telemetry where it is kept.",
        "Start it with mpirun --app, on a line below sluice's.\n\nCommands, each with its own --help:\n"
        "  sluice-device collect   Keep a node's GPU, job and network figures in a spool"};
    parser.add_texts("--telemetry", "PATH", source.paths,
                     "Spools, nvidia-smi logs or exporter scrapes: files or folders");
    parser.add_text("--node", "NAME", source.node,
                    "The node of logs that do not name theirs (default: the file's name)");
    parser.add_text("--fields", "A,B,...", fields, "The columns of CSV logs, in place of a header");
    if (const auto text = parser.parse(arguments, {"collect"})) {
        if (link.size() > 1) fail_usage("run sluice-device --help without mpirun");
        std::fputs(text->c_str(), stdout);
        return;
    }
    if (link.size() == 1)
        fail_usage("sluice-device runs only beside sluice, under mpirun --app; alone, try sluice telemetry PATH");
    if (std::ranges::any_of(source.paths, [](const std::string& path) { return contains(path, "://"); }))
        fail_usage("only host ranks ask a server; give the URL to sluice's own --telemetry");
    if (source.paths.empty()) fail_usage("sluice-device needs --telemetry PATH");
    source.fields = comma_list(fields);
    serve_as_device(link, source);
}

}  // namespace
}  // namespace sluice

int main(int argc, char** argv) {
    using namespace sluice;
    take_precautions();
    Log log{"sluice-device"};
    if (argc > 1 && std::string_view{argv[1]} == "collect") {
        return static_cast<int>(run_logged(log, [&] {
            collect({argv + 2, argv + argc}, log);
            return ExitStatus::done;
        }));
    }
    // mpirun hands this on to every rank, and it is meant for an ingest's rank 0.
    std::signal(SIGUSR1, SIG_IGN);
    return static_cast<int>(run_rank(*this_rank(), log, [&](Link& link) { work(link, {argv + 1, argv + argc}); }));
}
