#include "app/doctor/doctor.hpp"

#include <ctime>
#include <filesystem>

#include "app/argument_parser.hpp"
#include "app/console.hpp"
#include "app/doctor/checks.hpp"
#include "app/hosts.hpp"
#include "engine/checkup_verdicts.hpp"
#include "engine/telemetry/host_reader.hpp"
#include "ranks/rank.hpp"
#include "report/check_report.hpp"

namespace sluice {
namespace {

class Doctor {
public:
    Doctor(Link& link, const CommandLine& line, Log& log) : link_{link}, line_{line}, log_{log} {
        CheckedSetup checked = check_config(line, log, checks_);
        setup_ = std::move(checked.setup);
        if (checked.has_site) {
            check_mail(setup_, checks_);
            check_storage(setup_, checks_);
            return;
        }
        for (const char* name : {"templates", "mail", "storage"})
            Checker{checks_, name}.skip("there is no usable configuration");
    }

    void check_team(const std::string& sysfs_root) {
        const Request& request = setup_.request;
        const CheckupOrder order{sysfs_root, request.spec.telemetry_settings};
        const std::chrono::seconds timeout{request.timeout_s};
        Checker{checks_, "ranks"}.attempt("check that rank's node, and its line in the appfile", [&] {
            ranks_ = lead_checkup(link_, order, request.telemetry, timeout, host_reader());
        });
        if (ranks_.empty()) return Checker{checks_, "telemetry"}.skip("not every rank has answered");
        check_ranks(ranks_, checks_);
        // Logs go on growing while they are read, and a replay's go on beyond its time.
        const Maybe latest = line_.now.empty() ? Maybe{std::time(nullptr)} : std::nullopt;
        check_surveys(ranks_, order.settings, setup_.now, latest, checks_);
    }

    void check_sources() {
        const Tick tick = [&](std::uint64_t /*bytes*/) { keep_in_touch(); };
        std::optional<Outcome> outcome;
        check_prometheus(setup_, tick, checks_);
        check_exporters(setup_, tick, checks_);
        if (check_sacct(setup_, tick, checks_)) {
            const char* remedy =
                setup_.request.is_live()
                    ? "check that sacct --allusers works for this user and reaches slurmdbd"
                    : "correct --input, or save the jobs again with sacct -P; every host rank must see them";
            Checker{checks_, "accounting"}.attempt(remedy, [&] { outcome = try_a_run(); });
        }
        if (outcome) {
            check_jobs(*outcome, line_, setup_, checks_);
        } else {
            for (const char* name : {"usage", "evidence", "summaries"})
                Checker{checks_, name}.skip("no job could be read");
        }
        if (outcome && outcome->telemetry) return check_labels(*outcome, line_, setup_, checks_);
        Checker{checks_, "labels"}.skip("this needs jobs, and telemetry in files that can all be read");
    }

    // An Error if a check failed.
    void report() {
        const auto count = [&](Check::Status status) {
            return std::count_if(checks_.begin(), checks_.end(), [&](const Check& c) { return c.status == status; });
        };
        const std::int64_t failed = count(Check::Status::failed);
        if (line_.quiet) std::erase_if(checks_, [](const Check& check) { return check.remedy.empty(); });
        const bool lists_ranks = line_.format != Format::text || (is_launched() && !line_.quiet);
        write_results(line_.output, [&](Output& output) {
            write_checks(checks_, lists_ranks ? rank_rows(ranks_) : std::vector<RankRow>{}, line_.format, output);
        });
        if (failed > 0) fail("{} failed", count_of(failed, "check"));
    }

private:
    // While rank 0 works alone, the others must hear from it. A failure of theirs ends their part in the checks.
    void keep_in_touch() {
        try {
            link_.tick(0);
        } catch (const Error& error) {
            if (are_ranks_usable()) Checker{checks_, "ranks"}.fail(error.what(), "check that rank's node");
            has_lost_a_rank_ = true;
        }
    }

    bool are_ranks_usable() const { return !ranks_.empty() && !has_lost_a_rank_; }

    // On all ranks if their telemetry allows it, and else here and without any, so that it cannot hide the jobs.
    Outcome try_a_run() {
        Request request = setup_.request;
        ProgressLine progress{line_};
        const Progress show = progress.callback();
        const auto can_read_again = [](const RankFacts& rank) {
            return rank.telemetry.problems.empty() && !rank.telemetry.used_up_a_pipe;
        };
        if (are_ranks_usable() && std::all_of(ranks_.begin(), ranks_.end(), can_read_again)) {
            const std::unique_ptr<Link, void (*)(Link*)> listening{&link_, [](Link* link) { link->on_progress({}); }};
            Outcome outcome;
            lead_hosts(link_, line_, request, log_, [&](Link& hosts) { outcome = lead_run(hosts, request, show); });
            return outcome;
        }
        request.telemetry = {};
        const auto alone = in_process_ranks(1);
        Link link{*alone.front()};
        return lead_run(link, request, [&](std::uint64_t done, std::uint64_t total) {
            keep_in_touch();
            show(done, total);
        });
    }

    Link& link_;
    const CommandLine& line_;
    Log& log_;
    Setup setup_;
    std::vector<Check> checks_;
    std::vector<RankFacts> ranks_;
    bool has_lost_a_rank_ = false;
};

CommandLine parse_options(const std::vector<std::string>& arguments, std::string& sysfs_root) {
    ArgumentParser parser{"sluice doctor",
                          "Checks the configuration, Slurm, telemetry, mail and, under mpirun, every rank.",
                          "It changes nothing and mails nobody. The exit status is 1 if a check fails."};
    parser.add_text("--sysfs", "DIR", sysfs_root, "Where each rank looks for its card (default: /sys)");
    return parse_job_options(parser, arguments);
}

// The report is written before MPI ends, since a rank that hangs keeps it from ending well.
void lead(Link& link, const std::vector<std::string>& arguments, Log& log) {
    std::string sysfs_root = "/sys";
    const CommandLine line = parse_options(arguments, sysfs_root);
    if (line.help) return print(*line.help);
    if (std::error_code ignored; sysfs_root != "/sys" && !std::filesystem::is_directory(sysfs_root, ignored))
        fail_usage("--sysfs: {} is not a folder", sysfs_root);
    log.set_level(line.log_level());
    Output::check_writable(line.output);

    Doctor doctor{link, line, log};
    doctor.check_team(sysfs_root);
    doctor.check_sources();
    doctor.report();
}

}  // namespace

ExitStatus run_doctor(const std::vector<std::string>& arguments, Log& log) {
    std::string unused;
    const auto communicator = start_rank(log, [&] { return parse_options(arguments, unused).timeout_s; });
    if (communicator->rank() != 0) return run_rank(*communicator, log, serve_as_host);
    return run_rank(*communicator, log, [&](Link& link) { lead(link, arguments, log); });
}

}  // namespace sluice
