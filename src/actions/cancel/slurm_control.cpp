#include "actions/cancel/slurm_control.hpp"

#include <fcntl.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <thread>

#include "accounting/sacct.hpp"
#include "accounting/slurm_command.hpp"
#include "base/csv.hpp"
#include "base/error.hpp"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t timeout_s = 30;

void no_tick(std::uint64_t /*bytes*/) {}

std::string state_of(const KeptJob& job) {
    return state_in_accounting(job.cluster(), job.user, {job.id, *job.number, job.start});
}

}  // namespace

std::string state_in_accounting(const std::string& cluster, const std::string& user, const JobAttempt& run) {
    std::string state;
    for_each_job(
        Sacct{timeout_s, no_tick}.jobs_numbered({{cluster, {run.number}}}, true), no_tick, [&](const Job& found) {
            if (found.id_text == run.id && found.cluster == cluster && found.user == user && found.start == run.start)
                state = found.state.name;
        });
    return state;
}

std::string audit_path(const std::string& root) {
    return std::filesystem::path{root} / "cancel-audit.csv";
}

void audit(const std::string& root, const AuditedJob& job, std::string_view event, std::string_view detail,
           const Zone& zone) {
    const File file = File::open(audit_path(root), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
    // The header is that of version 1 of the format.
    std::string text = file.size() == 0 ? "time,cluster,jobid,user,event,detail\n" : "";
    text += zone.format(std::time(nullptr), "%Y-%m-%dT%H:%M:%S%z");
    for (const std::string_view cell : {std::string_view{job.cluster}, {job.id}, {job.user}, event, detail})
        append_csv_cell(text += ',', printable(cell));
    file.write(text + "\n");
    file.sync();
}

JobOrigin origin_of(const KeptJob& job) {
    const Command show =
        slurm_command({"scontrol", "-M", job.cluster(), "show", "job", fmt::to_string(*job.number)}, timeout_s);
    std::string text;
    try {
        text = run_command(show, no_tick).output.first_bytes(1 << 20);
    } catch (const Error& error) {
        if (contains(error.what(), "Invalid job id")) return JobOrigin::unknown_to_controller;
        throw;
    }
    if (!contains(text, "JobId=")) fail("scontrol did not show job {}: {}", job.id, excerpt(text));
    // At the start of a line, since a job's name or comment can hold the same words.
    for (std::string_view rest = text; !rest.empty();) {
        if (trim(take_line(rest)).starts_with("CronJob=Yes")) return JobOrigin::scrontab;
    }
    return JobOrigin::submitted;
}

bool is_still_running(const CancelTarget& target) {
    return std::all_of(target.parts.begin(), target.parts.end(),
                       [](const KeptJob& part) { return state_of(part) == "RUNNING"; });
}

void request_cancellation(const CancelTarget& target) {
    // By the id that sacct shows: an array's last task has the array's own number, which would cancel every task.
    // The controller applies the two filters itself, and it knows more than accounting does.
    const KeptJob& job = target.job;
    std::vector<std::string> arguments{"scancel", "-M", job.cluster(), "--state=RUNNING", "--user=" + job.user};
    for (const KeptJob& part : target.parts) arguments.push_back(part.id);
    run_command(slurm_command(arguments, timeout_s), no_tick);
}

void await_cancellation(const CancelTarget& target) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{timeout_s};
    for (const KeptJob& part : target.parts) {
        std::string state = state_of(part);
        for (; state == "RUNNING" && std::chrono::steady_clock::now() < deadline; state = state_of(part))
            std::this_thread::sleep_for(500ms);
        if (state != "CANCELLED") fail("after scancel, sacct shows {}", state.empty() ? "no such attempt" : state);
    }
}

}  // namespace sluice
