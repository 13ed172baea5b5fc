#include "app/init/init_command.hpp"

#include <fcntl.h>

#include <algorithm>
#include <ctime>
#include <filesystem>

#include "accounting/inventory_text.hpp"
#include "accounting/sinfo.hpp"
#include "actions/mail/message.hpp"
#include "app/appfile/launch_files.hpp"
#include "app/argument_parser.hpp"
#include "app/init/tuning.hpp"
#include "app/replay.hpp"
#include "app/run_summary.hpp"
#include "app/setup.hpp"
#include "app/site_config.hpp"
#include "config/site_options.hpp"
#include "engine/input/inventory_sources.hpp"
#include "engine/input/sources.hpp"
#include "engine/input/thread_count.hpp"
#include "ranks/usable_cpus.hpp"
#include "report/finding_report.hpp"

namespace sluice {
namespace {

// With less, a threshold would follow from chance.
constexpr std::int64_t least_jobs_to_tune = 100;
constexpr std::int64_t least_weeks_to_tune = 2;

struct InitLine {
    CommandLine common;
    DraftSite site;
    std::string path = "config.yaml";
    Maybe weeks;
};

void check_init_line(InitLine& line) {
    namespace fs = std::filesystem;
    DraftSite& site = line.site;
    const std::string_view address = bare_address(site.sender);
    if (!contains(address, "@"))
        fail_usage("give the address that mail comes from, as in: sluice init --sender rc@example.org");
    if (site.domain.empty()) site.domain = address.substr(address.rfind('@'));
    if (site.domain.starts_with('@')) site.domain.erase(0, 1);
    if (bare_address("user@" + site.domain).empty())
        fail_usage("--domain must be such as example.org, not {}", excerpt(site.domain));
    if (line.weeks > 52) fail_usage("--weeks must be at most 52");
    for (const auto* paths : {&line.common.inputs, &line.common.telemetry}) {
        if (std::ranges::any_of(*paths, is_stream))
            fail_usage("init reads its input several times, so it cannot be a pipe");
    }
    if (line.path.empty() || line.path == "-") fail_usage("--output must name a new file");
    if (std::error_code ignored; fs::exists(fs::symlink_status(line.path, ignored)))
        fail_usage("{} exists, and init overwrites nothing; move it away, or name a new file with --output", line.path);
    Output::check_writable(line.path);
    line.path = fs::absolute(line.path);
    if (site.history_folder.empty()) site.history_folder = fs::path{line.path}.parent_path() / "mail-history";
    site.history_folder = fs::absolute(site.history_folder);
}

InitLine parse_init_line(const std::vector<std::string>& arguments) {
    InitLine line;
    CommandLine& common = line.common;
    ArgumentParser parser{"sluice init", "Writes a configuration for this site, from its nodes and recent jobs.", ""};
    parser.begin_group("The configuration");
    parser.add_text("--sender", "ADDRESS", line.site.sender, "The address that mail comes from");
    parser.add_text("--domain", "NAME", line.site.domain, "The domain of users' addresses (default: the sender's)");
    parser.add_text("--smtp-server", "HOST", line.site.smtp_server, "The mail server (default: this machine)");
    parser.add_text("--output,--config-file", "FILE", line.path, "The new file (default: config.yaml)");
    parser.add_text("--history", "DIR", line.site.history_folder,
                    "For the mail history (default: mail-history beside it)");
    parser.begin_group("The site");
    parser.add_texts("--input", "PATH", common.inputs,
                     "Saved output of sacct and sinfo, or a store (default: call them)");
    parser.add_text("--fields", "A,B,...", common.fields, "The columns of input without a header, as for sacct -o");
    parser.add_text("--delimiter", "TEXT", common.delimiter, "The delimiter of input without a header (default: |)");
    parser.add_text("--timezone", "ZONE", common.timezone, "The zone of dumps that lack one (default: the local zone)");
    parser.add_text("--date-order", "ORDER", common.date_order,
                    "day-first or month-first, for files that do not show which");
    parser.add_texts("--telemetry", "PATH", common.telemetry,
                     "nvidia-smi logs or exporter scrapes, or a Prometheus URL");
    parser.add_text("-M,--clusters", "A,B,...", common.clusters, "Only these clusters");
    parser.add_count("--weeks", "N", line.weeks, "The weeks from which to choose thresholds (default: 4)");
    parser.add_text("--now", "TIME", common.now, "Where those end (default: now, or with the input's last job)");
    parser.add_count("--threads", "N", common.threads, "Default: by the CPUs and the input, up to 8");
    parser.add_flag("-q,--quiet", common.quiet, "Log only warnings and errors");
    common.help = parser.parse(arguments);
    if (!common.help) check_init_line(line);
    common.task = Task::replay;
    common.takes_all_alerts = true;
    return line;
}

class SiteStudy {
public:
    SiteStudy(InitLine line, Log& log) : line_{std::move(line)}, log_{log} {}

    ExitStatus run() {
        choose_span();
        survey();
        std::vector<DraftSection> sections = draft_sections(partitions_, !line_.site.threads);
        tune(sections);
        const File file = File::open(line_.path, O_WRONLY | O_CREAT | O_EXCL);
        file.write(config_text(line_.site, sections));
        file.sync();
        print(describe(sections));
        const ExitStatus status = jobs_ > 0 ? show_replay() : ExitStatus::done;
        print(next_steps());
        return status;
    }

private:
    Request request_for(std::vector<AlertSection> alerts, std::optional<Window> window) const {
        Section site = default_site();
        if (line_.site.threads) site.set("threads-per-core", {{fmt::to_string(*line_.site.threads)}});
        Request request = setup_with(std::move(site), line_.common, zone_, clock_, log_, std::move(alerts)).request;
        request.spec.context.window = request.spec.selection.window = window;
        return request;
    }

    Outcome lead(Request& request, const std::function<Outcome(Link&)>& work) const {
        Outcome outcome;
        request.threads = choose_threads(request, line_.common.threads, usable_cpus());
        run_on_threads(
            request.threads, [&](Link& link) { outcome = work(link); }, serve_as_host);
        return outcome;
    }

    Outcome run_once(Request request) const {
        return lead(request, [&](Link& link) { return lead_run(link, request, {}); });
    }

    void choose_span() {
        Maybe end = time_option("--now", line_.common.now, zone_, clock_);
        if (!end && !line_.common.inputs.empty()) {
            const Maybe latest = run_once(request_for({}, std::nullopt)).jobs.latest;
            if (latest) end = *latest + 1;
        }
        span_.end = end.value_or(clock_);
        span_.start = zone_.add_days(span_.end, -7 * line_.weeks.value_or(4));
    }

    // With --input, this machine's Slurm may be another site's, and so is not asked.
    Inventory find_nodes(const Request& request) {
        const Tick tick = [](std::uint64_t) {};
        std::vector<std::string> problems;
        Inventory inventory;
        if (request.is_live()) {
            inventory = ask_slurm_for_inventory(request.spec.selection.clusters, clock_, clock_, tick, problems);
        } else {
            InputResolver resolver;
            const AccountingInputs inputs = Sources{request, resolver, tick}.fetch_accounting(false);
            inventory = read_saved_inventory(request, plan_work(request, inputs, 1, tick), problems);
            if (inventory.empty()) inventory = read_stored_inventory(request, inputs);
        }
        std::erase_if(inventory, [](const auto& entry) { return entry.second.nodes.empty(); });
        if (!inventory.empty()) return inventory;
        for (const std::string& problem : problems) log_.warning(problem);
        notes_.push_back(
            "The nodes are unknown, so the alerts that need their shape are left out. To have them, add to "
            "--input a file from: " +
            command_to_save_nodes());
        return inventory;
    }

    void survey() {
        const Request request = request_for({partition_survey(true)}, span_);
        const Outcome outcome = run_once(request);
        if (outcome.sees_only_own_jobs)
            fail("sacct shows you only your own jobs, which say nothing of the site; run init as a Slurm operator");
        const std::vector<PartitionJobs> ran = surveyed_partitions(outcome.findings.front());
        for (const PartitionJobs& each : ran) jobs_ += each.jobs;
        partitions_ = lay_out_site(find_nodes(request), ran, jobs_ < least_jobs_to_tune, notes_);
        if (partitions_.empty())
            fail("there is no job and no node to write a configuration from; check --input, -M and --now");
        const Maybe threads = partitions_.front().threads;
        const auto agrees = [&](const SitePartition& each) { return each.threads == threads; };
        if (line_.common.clusters.empty() && std::ranges::all_of(partitions_, agrees)) line_.site.threads = threads;
    }

    void tune(std::vector<DraftSection>& sections) {
        Tuning tuning{sections};
        if (jobs_ >= least_jobs_to_tune) {
            Request request = request_for(tuning.trials(), span_);
            const auto add = [&](const auto& findings, std::int64_t jobs) { tuning.add_week(findings, jobs); };
            lead(request, [&](Link& link) { return lead_replay(link, request, Snoozes{}, {}, add); });
        }
        const std::string history =
            fmt::format("{} from {} to {}", count_of(jobs_, "job"), zone_.format(span_.start, "%Y-%m-%d"),
                        zone_.format(span_.end, "%Y-%m-%d"));
        if (tuning.weeks_with_jobs() < least_weeks_to_tune) {
            line_.site.basis =
                fmt::format("The thresholds are cautious defaults: there is too little history ({}).", history);
            return;
        }
        tuning.choose();
        line_.site.basis = fmt::format("The thresholds come from {}, and aim at five users a week or fewer.", history);
    }

    static std::string nodes_in_words(const SitePartition& partition) {
        if (partition.nodes == 0) return "nodes unknown";
        const std::string nodes = count_of(partition.nodes, "node");
        if (!partition.shape) return nodes + " without one shape, so the alerts that need it are left out";
        const CommonShape& shape = *partition.shape;
        return fmt::format("{} of {} CPUs{} and {} GB", nodes, shape.cpus,
                           shape.gpus > 0 ? ", " + count_of(shape.gpus, "GPU") : "", shape.memory_gib);
    }

    std::string describe(const std::vector<DraftSection>& sections) const {
        std::string text = fmt::format("Wrote {}, with {} for these partitions:\n", printable(line_.path),
                                       count_of(std::ssize(sections), "section"));
        for (const SitePartition& each : partitions_) {
            text += fmt::format("  {}/{}: {}, {}\n", each.ran.cluster, each.ran.partition,
                                count_of(each.ran.jobs, "job"), nodes_in_words(each));
        }
        std::map<std::string, std::int64_t> lacks;
        for (const DraftSection& each : sections) {
            if (!each.lack.empty()) ++lacks[each.lack];
        }
        for (const auto& [measure, count] : lacks) {
            text += fmt::format("Not enabled: {} in which no job's {} is known; docs/evidence.md lists the sources.\n",
                                count_of(count, "section"), measure);
        }
        for (const std::string& note : notes_) text += note + "\n";
        return text + line_.site.basis + "\nNothing cancels jobs, and nothing is mailed until you give --email.\n";
    }

    // From the file as written.
    ExitStatus show_replay() const {
        CommandLine line = line_.common;
        line.config_file = line_.path;
        line.alerts = parse_command_line({}, Task::replay).alerts;
        Setup setup = make_setup(line, zone_, clock_, log_);
        Request& request = setup.request;
        request.spec.selection.window = span_;
        const Outcome outcome = lead(request, [&](Link& link) { return lead_replay(link, request, Snoozes{}, {}); });
        log_summary(outcome, line, setup, log_);
        if (outcome.findings.front().table.rows.empty()) print("Nobody would have been mailed in those weeks.\n");
        write_results("", [&](Output& output) {
            write_findings(outcome.findings, {span_, zone_}, Format::text, output);
        });
        return outcome.failures.empty() ? ExitStatus::done : ExitStatus::failed;
    }

    std::string next_steps() const {
        std::string options = " --config-file " + shell_word(line_.path);
        for (const std::string& path : line_.common.telemetry)
            options +=
                " --telemetry " + shell_word(contains(path, "://") ? "URL" : std::filesystem::absolute(path).string());
        return fmt::format(R"(
Next, {1}check the set-up and read the letters, which sends nothing:
  sluice doctor{0}
  sluice --all --email --dry-run{0}
Then run this once a week from cron:
  sluice --all --email --report --quiet{0}
)",
                           options, line_.common.inputs.empty() ? "" : "on a machine that has sacct, ");
    }

    InitLine line_;
    Log& log_;
    Zone zone_ = Zone::local();
    std::int64_t clock_ = std::time(nullptr);
    Window span_{};
    std::int64_t jobs_ = 0;
    std::vector<SitePartition> partitions_;
    std::vector<std::string> notes_;
};

}  // namespace

ExitStatus run_init(const std::vector<std::string>& arguments, Log& log) {
    InitLine line = parse_init_line(arguments);
    log.set_level(line.common.log_level());
    if (!line.common.help) return SiteStudy{std::move(line), log}.run();
    print(*line.common.help);
    return ExitStatus::done;
}

}  // namespace sluice
