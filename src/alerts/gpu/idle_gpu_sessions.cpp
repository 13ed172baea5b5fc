// Interactive Slurm jobs and Kubernetes pods that hold GPUs and have used none of them for hours.
#include <fnmatch.h>

#include <map>

#include "alerts/gpu/pod_owners.hpp"
#include "alerts/gpu/watched_gpus.hpp"
#include "alerts/job_list_alert.hpp"

namespace sluice {
namespace {

using enum Column::Kind;

struct Session {
    std::string user;
    std::string kind;
    std::string name;
    std::string partition;
    std::int64_t gpus = 0;
    std::int64_t idle_s = 0;
    std::string command;
    std::string diagnosis = {};
};

std::vector<std::string> name_patterns(const Section& section) {
    if (section.has("session_names")) return section.list("session_names");
    // salloc's and srun --pty's own names, Open OnDemand's, and those that launchers of notebooks and editors give.
    return {"interactive*",   "salloc",     "bash",          "zsh",           "tcsh",
            "sys/dashboard*", "*ondemand*", "ood*",          "*jupyter*",     "*notebook*",
            "*vscode*",       "*vs-code*",  "*code-server*", "*code-tunnel*", "*rstudio*"};
}

// From when and until when all of the job's GPUs were seen idle. Unknown unless each was watched.
std::pair<Maybe, Maybe> idle_span_of(const MeasuredJob& job) {
    if (!job.telemetry() || std::ssize(job.telemetry()->watches) != job.record().gpus) return {};
    Maybe since = job.record().start;
    Maybe until;
    for (const GpuWatch& gpu : job.telemetry()->watches) {
        since = std::max({since, Maybe{gpu.unbroken_since}, gpu.last_busy});
        keep_min(until, gpu.last_seen);
    }
    return {since, until};
}

class IdleGpuSessions final : public JobListAlert {
public:
    explicit IdleGpuSessions(const AlertSetup& setup) : JobListAlert{setup, Jobs::running} {
        const Expr since = of_record([](const MeasuredJob& job) { return real_of(idle_span_of(job).first); });
        const Expr until = of_record([](const MeasuredJob& job) { return real_of(idle_span_of(job).second); });
        where(scope().user_test());
        where(scope().length_test(counted_s()));
        where(bounding(Reach::kind,
                       that("its name is one of session_names", "its name is not one of session_names",
                            of_record([this](const MeasuredJob& job) { return is_session(job.record()); }))));
        needs(unless(until > 0, col::gpu_reason));
        oldest_ = top(1, {0 - until});
        where(at_least("hours idle", (until - since) / hour_s, limit("idle_hours")));
        where(that("all its GPUs are idle", "not all its GPUs are idle", until > since));
        flag(col::gpus * (until - since), {since, until});
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        const WatchedGpus watched{context(), scope(), filter()};
        std::vector<Session> sessions = idle_pods(watched);
        for (const KeptJob& job : jobs_in_order(groups)) {
            const auto until = static_cast<std::int64_t>(job.figures[1]);
            if (!checks_of(job.user).that("the telemetry is fresh", "the telemetry is stale",
                                          WatchedGpus::is_fresh(until, context())))
                continue;
            sessions.push_back({job.user, "job", job.id, job.partition, job.gpus,
                                until - static_cast<std::int64_t>(job.figures[0]), scancel_command(job),
                                job.diagnosis});
        }
        std::stable_sort(sessions.begin(), sessions.end(),
                         [](const Session& a, const Session& b) { return a.gpus * a.idle_s > b.gpus * b.idle_s; });
        finding.table = table(sessions);
        finding.why_empty = watched.why_empty("no session or pod has left all its GPUs idle for that long");
        if (std::any_of(sessions.begin(), sessions.end(), [](const Session& each) { return each.user.empty(); }))
            finding.notes.emplace_back(
                "A pod without a user is mailed to nobody; see pod_users and pod_user_patterns.");
        const auto is_stale = [&](const Group& user) {
            return !user[oldest_].empty() && !WatchedGpus::is_fresh(-user[oldest_].front().score, context());
        };
        if (const std::size_t users = passing(groups, is_stale).size(); users > 0) {
            const std::string note =
                fmt::format("sessions of {} are left out, since their record or their samples are over an hour old",
                            count_of(static_cast<std::int64_t>(users), "user"));
            finding.notes.push_back("The " + note + ".");
            finding.why_empty += "; " + note;
        }
        if (needs_letters()) write_letters(sessions, finding);
    }

private:
    bool is_session(const Job& job) const {
        const std::string name{job.name};
        return std::any_of(names_.begin(), names_.end(), [&](const std::string& pattern) {
            return ::fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
        });
    }

    std::vector<Session> idle_pods(const WatchedGpus& watched) const {
        std::map<std::string, Session> pods;
        for (const GpuState* gpu : watched.gpus()) {
            if (!gpu->pod_since || owners_.is_excluded(gpu->pod)) continue;
            const std::int64_t idle_s =
                gpu->idle_since ? gpu->last_seen - *std::max(gpu->idle_since, gpu->pod_since) : 0;
            Session& pod = pods[gpu->pod];
            pod.idle_s = pod.gpus++ == 0 ? idle_s : std::min(pod.idle_s, idle_s);
        }
        std::vector<Session> sessions;
        for (const auto& [name, pod] : pods) {
            const std::string user = owners_.user_of(name);
            if (pod.idle_s > 0 && ratio(pod.idle_s, hour_s) >= number("idle_hours") && !scope().excludes(user) &&
                watched.admits_without_job(user))
                sessions.push_back({user, "pod", name, "", pod.gpus, pod.idle_s, delete_command(name)});
        }
        return sessions;
    }

    void write_letters(const std::vector<Session>& sessions, Finding& finding) const {
        std::map<std::string, std::vector<Session>> by_user;
        for (const Session& session : sessions) {
            if (!session.user.empty() && !session.command.empty()) by_user[session.user].push_back(session);
        }
        for (const auto& [user, own] : by_user) {
            std::vector<std::string> commands;
            std::set<std::string> partitions;
            for (const Session& session : own) {
                if (commands.size() < most_letter_rows) commands.push_back("    $ " + session.command);
                if (!session.partition.empty()) partitions.insert(session.partition);
            }
            const Table rows = table(own);
            Letter& letter = finding.letters.emplace_back(
                letter_to(user, join(partitions, ","), rows.without({"user", "command", "emails"})));
            letter.tags["DIAGNOSIS"] = own.front().diagnosis;
            letter.tags["COMMANDS"] = join(commands, "\n");
            letter.log_rows = log_rows_of(rows, {"Session", "GPUs", "Idle-Hours"});
            letter.remark = remark_on(own);
        }
    }

    static Remark remark_on(const std::vector<Session>& sessions) {
        constexpr std::size_t most_commands = 3;
        Remark remark{.change = "end sessions when you leave them"};
        remark.statement = fmt::format(
            "You have {} whose GPUs are idle. Closing the browser or editor does not end a session. If you are done, "
            "save your work and free the GPUs:",
            count_of(std::ssize(sessions), "session"));
        for (const Session& session : sessions) {
            remark.gpu_hours += ratio(Wide{session.gpus} * session.idle_s, hour_s);
            if (remark.commands.size() < most_commands)
                remark.commands.push_back(
                    fmt::format("{}    # idle for {}", session.command, duration_text(session.idle_s)));
        }
        if (sessions.size() > most_commands)
            remark.commands.push_back(fmt::format("# and {} more", sessions.size() - most_commands));
        return remark;
    }

    static Table table(const std::vector<Session>& sessions) {
        Table table{{{"user", "User"},
                     {"kind", "Kind"},
                     {"session", "Session"},
                     {"gpus", "GPUs", integer},
                     {"idle_hours", "Idle-Hours", real},
                     {"command", "Command"},
                     {"emails", "Emails"}}};
        for (const Session& session : sessions) {
            table.rows.push_back({name_cell(session.user),
                                  {session.kind},
                                  {session.name},
                                  {session.gpus},
                                  tenths_cell(ratio(session.idle_s, hour_s)),
                                  name_cell(session.command),
                                  {}});
        }
        return table;
    }

    Top oldest_;  // by when it was last seen
    std::vector<std::string> names_ = name_patterns(section());
    PodOwners owners_{section()};
};

}  // namespace

AlertKind idle_gpu_sessions() {
    using Type = Option::Type;
    return {.flag = "idle-gpu-sessions",
            .help = "Interactive jobs and Kubernetes pods whose GPUs have been idle for hours",
            .title = "Idle GPU Sessions",
            .log_folder = "idle_gpu_sessions",
            .chart_title = "IDLE GPU SESSIONS",
            .needs = "--telemetry that can be attributed to all of the job's GPUs",
            .options = {{"idle_hours", Type::number, "2"},
                        {"session_names", Type::list},
                        {"excluded_pods", Type::list},
                        {"pod_users", Type::map},
                        {"pod_user_patterns", Type::list}},
            .is_from_jds = false,
            .watches_gpus = true,
            .is_about_gpu_jobs = true,
            .wasted = Wasted::gpu,
            .waste_unit = "GPU-hours",
            .tags = {{"COMMANDS"}},
            .make = make_alert<IdleGpuSessions>};
}

}  // namespace sluice
