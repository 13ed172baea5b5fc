#include "accounting/job_visibility.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "accounting/slurm_command.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

std::string callers_name() {
    passwd entry{};
    passwd* found = nullptr;
    std::vector<char> buffer(1 << 16);
    ::getpwuid_r(::geteuid(), &entry, buffer.data(), buffer.size(), &found);
    return found ? entry.pw_name : std::to_string(::geteuid());
}

// The output begins with slurm.conf, whose own PrivateData binds squeue and not sacct.
std::map<std::string, std::string> slurmdbd_settings(std::string_view output) {
    const std::size_t start = output.find("SlurmDBD configuration");
    std::map<std::string, std::string> settings;
    for (output.remove_prefix(std::min(start, output.size())); !output.empty();) {
        std::string_view line = take_line(output);
        const std::string key{trim(take_until(line, '='))};
        settings[key] = lower(trim(line));
    }
    if (!settings.contains("PrivateData")) fail("sacctmgr show config does not give slurmdbd's PrivateData");
    return settings;
}

}  // namespace

JobVisibility::JobVisibility(std::int64_t timeout_s, const Tick& tick) : user_{callers_name()} {
    try {
        right_ = ask(std::min<std::int64_t>(timeout_s, 60), tick);
    } catch (const Error& error) {
        problem_ = error.what();
    }
}

JobVisibility::Right JobVisibility::ask(std::int64_t timeout_s, const Tick& tick) const {
    if (::geteuid() == 0) return Right::all_jobs;
    const auto sacctmgr = [&](std::vector<std::string> arguments) {
        arguments.insert(arguments.begin(), "sacctmgr");
        return run_command(slurm_command(std::move(arguments), timeout_s), tick).output.first_bytes(1 << 20);
    };
    auto settings = slurmdbd_settings(sacctmgr({"show", "config"}));
    if (!is_listed(comma_list(settings["PrivateData"]), "jobs")) return Right::all_jobs;
    if (settings["SlurmUser"].ends_with(fmt::format("({})", ::geteuid()))) return Right::all_jobs;
    const std::string record = sacctmgr(
        {"--noheader", "--parsable2", "show", "user", "name=" + user_, "withcoord", "format=AdminLevel,Coordinators"});
    std::string_view rest = record;
    std::string_view line = take_line(rest);
    const std::string_view level = take_until(line, '|');
    if (level == "Operator" || level == "Administrator") return Right::all_jobs;
    return trim(line).empty() ? Right::own_jobs : Right::own_accounts;
}

void JobVisibility::add(const Job& job) {
    if (!job.user.empty()) (job.user == user_ ? saw_own_job_ : saw_others_job_) = true;
}

bool JobVisibility::hides_jobs() const {
    if (right_ == Right::unknown) return saw_own_job_ && !saw_others_job_;
    // The sacct on PATH may be a site's wrapper that runs as an operator.
    return right_ == Right::own_accounts || (right_ == Right::own_jobs && !saw_others_job_);
}

std::string JobVisibility::description() const {
    if (right_ == Right::unknown)
        return fmt::format("sacct gave only the jobs of {}, and PrivateData may hide the rest ({})", user_, problem_);
    return fmt::format("sacct shows {} only their own jobs{}, since slurmdbd has PrivateData=jobs", user_,
                       right_ == Right::own_accounts ? " and those of the accounts that they coordinate" : "");
}

std::string JobVisibility::remedy() const {
    if (right_ == Right::unknown) return "make sacctmgr work for this user";
    return fmt::format(
        "for the whole site, run sluice as SlurmUser or as an operator (sacctmgr modify user {} set "
        "AdminLevel=Operator)",
        user_);
}

}  // namespace sluice
