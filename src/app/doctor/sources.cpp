// The programs and servers that a live run asks.
#include "accounting/job_visibility.hpp"
#include "accounting/sacct.hpp"
#include "accounting/sinfo.hpp"
#include "accounting/slurm_command.hpp"
#include "alerts/section_clusters.hpp"
#include "app/doctor/checks.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

// Such as "slurm 24.05.1".
std::string version_of(const std::string& program, const Tick& tick) {
    const std::string text = run_command(slurm_command({program, "--version"}, 60), tick).output.first_bytes(200);
    return text.substr(0, text.find('\n'));
}

bool sees_peaks_of_one_gpu_only(std::string_view version) {
    take_until(version, ' ');
    std::array<Maybe, 3> parts;
    for (Maybe& part : parts) part = parse_digits(take_until(version, '.'));
    return parts[0] && parts < std::array<Maybe, 3>{24, 5, 1};
}

void check_sinfo(const Setup& setup, const Tick& tick, const Checker& checker) {
    try {
        std::int64_t nodes = 0;
        for (const auto& [cluster, threads] : ask_sinfo_for_threads(setup.request.spec.selection.clusters, tick))
            nodes += std::ssize(threads);
        checker.ok("sinfo gives the threads per core of " + count_of(nodes, "node"));
    } catch (const Error& error) {
        checker.warn(fmt::format("hardware threads are unknown: {}", error.what()),
                     "make sinfo work for this user, or set threads-per-core");
    }
}

void check_visibility(const Setup& setup, const Tick& tick, const Checker& checker) {
    const Request& request = setup.request;
    JobVisibility visibility{request.sacct_timeout_s, tick};
    if (visibility.hides_jobs() || !visibility.problem().empty()) {
        try {
            Sacct{request.sacct_timeout_s, tick}.jobs_in(
                request.spec.selection.window.value(), request.spec.selection.clusters, {},
                [&](const Window& /*slice*/, const File& jobs) {
                    for_each_job(jobs, tick, [&](const Job& job) { visibility.add(job); });
                });
        } catch (const Error& error) {
            return checker.skip(fmt::format("whose jobs sacct shows is unknown: {}", error.what()));
        }
    }
    if (visibility.hides_jobs()) return checker.fail(visibility.description(), visibility.remedy());
    if (visibility.problem().empty()) return checker.ok("sacct shows this user everyone's jobs");
    checker.warn("PrivateData is unknown: " + visibility.problem(), visibility.remedy());
}

}  // namespace

bool check_sacct(const Setup& setup, const Tick& tick, std::vector<Check>& checks) {
    const Checker checker{checks, "slurm"};
    if (!setup.request.is_live()) {
        checker.skip("--input takes the place of sacct");
        return true;
    }
    const std::string install = "put Slurm's programs on PATH, in the crontab too";
    const bool works = checker.attempt(install + "; or read saved output with --input", [&] {
        std::vector<std::string> lacking = Sacct{setup.request.sacct_timeout_s, tick}.lacking_fields();
        // No job has one before the version that shows it.
        std::erase(lacking, "OriginalSLUID/SLUID");
        if (lacking.empty()) return checker.ok("sacct has all the fields that sluice reads");
        checker.warn("sacct has no " + join(lacking, ", "), "upgrade Slurm; until then, what needs them is unknown");
    });
    if (works && setup.site.flag("trust-multi-gpu-peaks")) {
        checker.attempt(install, [&] {
            const std::string version = version_of("sacct", tick);
            if (!sees_peaks_of_one_gpu_only(version)) return;
            checker.fail(fmt::format("{} is set, but {} records the peak of only one of a job's GPUs",
                                     setup.site.place("trust-multi-gpu-peaks"), version),
                         "remove that key until Slurm is 24.05.1 or later");
        });
    }
    if (works) check_visibility(setup, tick, checker);
    if (works) check_sinfo(setup, tick, checker);
    if (!setup.request.cancels()) return works;
    for (const std::string program : {"scancel", "scontrol"})
        checker.attempt(install, [&] { checker.ok(program + " is that of " + version_of(program, tick)); });
    return works;
}

void check_prometheus(const Setup& setup, const Tick& tick, std::vector<Check>& checks) {
    if (!setup.request.prometheus) return;
    const Checker checker{checks, "prometheus"};
    std::set<std::string> clusters;
    for (const AlertSection& alert : setup.request.spec.alerts) {
        if (!is_for_each_cluster(alert) && (alert.kind().cancels || alert.section.flag("include_running_jobs")))
            clusters.insert(alert.section.text("cluster"));
    }
    std::vector<std::vector<Term>> questions;
    questions.reserve(clusters.size());
    for (const std::string& cluster : clusters) {
        questions.push_back({{"series", fmt::format(R"(count({{__name__=~"nvidia_gpu_.+|cgroup_.+",cluster={}}}))",
                                                    promql_string(cluster))}});
    }
    const std::vector<Answer> answers = ask_prometheus(*setup.request.prometheus, questions, setup.now,
                                                       std::chrono::steady_clock::time_point::max(), tick);
    auto next = answers.begin();
    for (const std::string& cluster : clusters) {
        const Answer& answer = *next++;
        if (!answer.problem.empty()) {
            checker.fail(answer.problem, "check prometheus-server, or PROM_SERVER in Jobstats' config.py");
        } else if (answer.points.empty() && setup.request.telemetry.server) {
            checker.skip(fmt::format("cluster {} has no series of Jobstats' exporters, so telemetry serves", cluster));
        } else if (answer.points.empty()) {
            checker.fail(fmt::format("Prometheus has no fresh series of Jobstats' exporters for cluster {}", cluster),
                         "check that it scrapes them, and gives their targets the label cluster with that name");
        } else {
            checker.ok(fmt::format("{} fresh series for cluster {}", answer.points.front().value, cluster));
        }
    }
}

}  // namespace sluice
