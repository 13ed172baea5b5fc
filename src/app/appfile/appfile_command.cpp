#include "app/appfile/appfile_command.hpp"

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <numeric>
#include <thread>

#include "app/appfile/launch_files.hpp"
#include "app/argument_parser.hpp"
#include "app/command_line.hpp"
#include "app/subcommands.hpp"
#include "base/output.hpp"
#include "base/precautions.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_logins_at_once = 64;
constexpr std::int64_t login_timeout_s = 20;

// A slip is found now, and not when cron first starts the job.
void check_arguments(const std::vector<std::string>& arguments) {
    if (arguments.empty()) fail_usage("say after -- what sluice is to do, as in: -- --low-gpu-efficiency");
    for (const std::string& word : arguments) check_appfile_word("after --", word);
    const std::string& first = arguments.front();
    if (first == "appfile") fail_usage("after --: appfile does not run under mpirun");
    const auto command = std::ranges::find(subcommands(), first, &Subcommand::name);
    if (command == subcommands().end()) {
        parse_command_line(arguments);
    } else if (!command->run) {
        parse_command_line({arguments.begin() + 1, arguments.end()}, command->task);
    }
}

// For each card, why ssh cannot log in to it, or nothing.
std::vector<std::string> login_failures(const std::vector<PairedCard>& cards) {
    std::vector<std::string> failures(cards.size());
    std::atomic<std::size_t> next = 0;
    const auto try_cards = [&] {
        for (std::size_t i = next++; i < cards.size(); i = next++) {
            try {
                run_command({ssh_command(cards[i].name), {}, login_timeout_s}, [](std::uint64_t) {});
            } catch (const Error& error) {
                failures[i] = error.what();
            }
        }
    };
    std::vector<std::jthread> threads(std::min(cards.size(), max_logins_at_once));
    for (std::jthread& thread : threads) thread = std::jthread{try_cards};
    threads.clear();
    return failures;
}

void leave_out_unreachable(std::vector<PairedCard>& cards, Log& log) {
    const std::vector<std::string> failures = login_failures(cards);
    if (!is_listed(failures, ""))
        fail("no card can be reached, so nothing was written; {}: {}", cards.front().name, failures.front());
    std::vector<PairedCard> reachable;
    for (std::size_t i = 0; i < cards.size(); ++i) {
        if (failures[i].empty()) {
            reachable.push_back(cards[i]);
        } else {
            log.warning(fmt::format("left out {}, so the telemetry of {} will not be read: {}", cards[i].name,
                                    cards[i].host, failures[i]));
        }
    }
    cards = std::move(reachable);
}

void write_script(const fs::path& path, std::string_view text) {
    replace_file(path, text);
    // Whoever may read it may run it.
    const auto mode = static_cast<unsigned>(fs::status(path).permissions());
    fs::permissions(path, static_cast<fs::perms>((mode & 0444) >> 2), fs::perm_options::add);
}

void write_files(const LaunchSite& site, const std::vector<std::string>& arguments, const std::string& wrapper,
                 const fs::path& folder) {
    const std::string appfile = appfile_text(site, arguments);
    const UsersUmask umask;
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) fail("cannot make the folder {}: {}", folder.string(), error.message());
    for (const char* name : {"start-daemon", "launch"}) Output::check_writable(folder / name);
    replace_file(folder / appfile_name, appfile);
    write_script(folder / "start-daemon", wrapper);
    write_script(folder / "launch", launch_text(site));
}

std::string describe(const Side& side, std::size_t nodes, std::string_view rank, std::string_view node) {
    const std::vector<std::int64_t> ranks = spread_ranks(side, nodes);
    return fmt::format("{} on {}", count_of(std::reduce(ranks.begin(), ranks.end()), rank),
                       count_of(std::ssize(ranks), node));
}

}  // namespace

ExitStatus run_appfile(const std::vector<std::string>& arguments, Log& log) {
    std::string site_path;
    std::string output_dir;
    bool skips_unreachable = false;
    bool quiet = false;
    ArgumentParser parser{"sluice appfile", "Writes the appfile, the daemon wrapper and the launch command for a site.",
                          "What follows -- is sluice's own command line:\n"
                          "  sluice appfile --site site.yaml --output-dir weekly -- --low-gpu-efficiency"};
    parser.add_text("--site", "FILE", site_path, "The hosts, their cards, and where each side is installed");
    parser.add_text("--output-dir", "DIR", output_dir, "Where to write sluice.app, start-daemon and launch");
    parser.add_flag("--skip-unreachable", skips_unreachable, "Leave out the cards that ssh cannot log in to");
    parser.add_flag("-q,--quiet", quiet, "Log only warnings and errors");
    const auto dashes = std::ranges::find(arguments, "--");
    if (const auto help = parser.parse({arguments.begin(), dashes})) {
        print(*help);
        return ExitStatus::done;
    }
    if (site_path.empty() || output_dir.empty()) fail_usage("sluice appfile needs --site FILE and --output-dir DIR");
    if (quiet) log.set_level(Log::Level::quiet);
    const std::vector<std::string> own{dashes == arguments.end() ? dashes : dashes + 1, arguments.end()};
    check_arguments(own);

    LaunchSite site = read_launch_site(site_path);
    const fs::path folder = fs::absolute(output_dir).lexically_normal();
    if (site.wrapper.empty()) site.wrapper = folder / "start-daemon";
    check_wrapper_path("--output-dir", site.wrapper);
    // The nodes' copies of the wrapper stay right as cards come and go.
    const std::string wrapper = wrapper_text(site);
    if (skips_unreachable) leave_out_unreachable(site.cards, log);
    write_files(site, own, wrapper, folder);

    log.info(fmt::format("{} and {}; each of these nodes needs start-daemon as {}",
                         describe(site.host, site.rank_hosts.size(), "host rank", "host"),
                         describe(site.device, site.cards.size(), "device rank", "card"), site.wrapper));
    replace_file("-", shell_word((folder / "launch").string()) + "\n");
    return ExitStatus::done;
}

}  // namespace sluice
