#include "app/mailprog_command.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <functional>
#include <optional>

#include "actions/mail/directory.hpp"
#include "actions/notices/notice_worker.hpp"
#include "app/argument_parser.hpp"
#include "app/site_config.hpp"
#include "base/output.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "config/config_file.hpp"
#include "config/site_options.hpp"
#include "model/job.hpp"
#include "ranks/rank.hpp"
#include "report/valid_text.hpp"

namespace sluice {
namespace {

std::string variable_text(const char* name) {
    const char* value = std::getenv(name);
    return printable(value ? value : "");
}

// A job's name comes later in the subject, so it cannot pass for these words.
std::string job_to_summarise(std::string_view subject) {
    const std::string type = variable_text("SLURM_JOB_MAIL_TYPE");
    if ((type != "Ended" && type != "Failed") || variable_text("SLURM_CLUSTER_NAME").empty()) return "";
    std::string id = variable_text(subject.starts_with("Slurm Array ") ? "SLURM_ARRAY_JOB_ID" : "SLURM_JOB_ID");
    if (subject.starts_with("Slurm Array Task ")) id += "_" + variable_text("SLURM_ARRAY_TASK_ID");
    return parse_job_id(id) ? id : "";
}

// A user chose it with --mail-user, and a mail program would take some texts for an option, a file or a pipe.
bool is_plain_address(std::string_view address) {
    const auto is_plain = [](char c) { return is_letter(c) || is_digit(c) || contains("@._+-='", {&c, 1}); };
    return address.size() <= 254 && std::ranges::all_of(address, is_plain) && !bare_address(address).empty() &&
           !contains("-+.", address.substr(0, 1));
}

std::string completed_address(const std::string& name, const Section& site) {
    if (contains(name, "@")) return name;
    if (const auto external = site.map("external-emails"); external.contains(name))
        return std::string{bare_address(external.at(name))};
    return address_in_domain(site, name);
}

// The controller waits until its pipes are closed, and then kills the process group.
void in_background(const File& errors, Log& log, const std::function<void()>& work) {
    const File nothing = File::open("/dev/null", O_RDWR);
    const pid_t child = ::fork();
    if (child != 0) {
        int status = 1;
        if (child < 0 || ::waitpid(child, &status, 0) < 0 || status != 0) fail("cannot start a worker");
        return;
    }
    ::setsid();
    if (const pid_t worker = ::fork(); worker != 0) ::_exit(worker < 0 ? 1 : 0);
    ::dup2(nothing.descriptor(), STDIN_FILENO);
    ::dup2(nothing.descriptor(), STDOUT_FILENO);
    ::dup2(errors.descriptor(), STDERR_FILENO);
    ::_exit(static_cast<int>(run_logged(log, [&] {
        work();
        return ExitStatus::done;
    })));
}

// Slurm starts it without PATH, perhaps in a folder such as /var/tmp, where anyone could leave a config.yaml.
void detach_from_controller() {
    std::filesystem::current_path("/");
    std::signal(SIGCHLD, SIG_DFL);
    ::setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 0);
    std::vector<int> inherited;
    for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"})
        inherited.push_back(static_cast<int>(parse_digits(entry.path().filename().string()).value_or(0)));
    for (const int descriptor : inherited) {
        if (descriptor > STDERR_FILENO) ::close(descriptor);
    }
}

std::vector<SlurmNotice> notices_to(const std::string& addresses, const std::string& subject, const Section& site,
                                    std::vector<std::string>& problems) {
    constexpr std::size_t most_addresses = 20;
    constexpr std::size_t most_subject_bytes = 2000;
    std::vector<SlurmNotice> notices;
    for (const std::string& name : comma_list(addresses)) {
        const std::string address = completed_address(name, site);
        if (!is_plain_address(address) || notices.size() == most_addresses) {
            problems.push_back(fmt::format("{} is not mailed: --mail-user takes up to {} plain addresses",
                                           excerpt(name), most_addresses));
        } else if (std::ranges::count(notices, address, &SlurmNotice::address) == 0) {
            notices.push_back({std::time(nullptr), address, valid_text(subject, most_subject_bytes),
                               variable_text("SLURM_CLUSTER_NAME"), variable_text("SLURM_JOB_USER"),
                               job_to_summarise(subject)});
        }
    }
    return notices;
}

void hand_over(std::vector<SlurmNotice> notices, const Section& site, Log& log) {
    NoticeWorker worker{site, log};
    try {
        const NoticeSpool spool{site.has("mailprog-spool") ? site.text("mailprog-spool")
                                                           : fmt::format("/var/tmp/sluice-mailprog-{}", ::geteuid())};
        for (; !notices.empty(); notices.pop_back()) spool.add(notices.back());
        std::optional<File> slot = spool.take_slot();
        if (slot) in_background(spool.open_log(), log, [&] { worker.drain(spool, std::move(slot)); });
    } catch (const Error&) {
        // Without a spool nothing bounds the workers, so these go at once and without a summary.
        in_background(File::open("/dev/null", O_WRONLY), log, [&] {
            for (const SlurmNotice& notice : notices) worker.send_plain(notice);
        });
        throw;
    }
}

}  // namespace

ExitStatus run_mailprog(const std::vector<std::string>& arguments, Log& log) {
    ArgumentParser parser{"sluice mailprog", "Slurm's MailProg: a job's summary in its end-of-job mail.",
                          "The last arguments are Slurm's: -s SUBJECT ADDRESS.\n"
                          "In slurm.conf, set MailProg to the path of sluice-mailprog."};
    CommandLine line;
    parser.begin_group("Options");
    parser.add_text("--config-file", "FILE", line.config_file, "Default: config.yaml beside sluice, or in etc/sluice");
    // Users choose the last two, so the parser must not see them.
    const bool has_notice = arguments.size() >= 3 && arguments.end()[-3] == "-s";
    if (const auto help = parser.parse({arguments.begin(), arguments.end() - (has_notice ? 3 : 0)})) {
        print(*help);
        return ExitStatus::done;
    }
    if (!has_notice) fail_usage("call it as Slurm does: sluice mailprog -s SUBJECT ADDRESS");
    if (!line.config_file.empty()) line.config_file = std::filesystem::absolute(line.config_file);
    detach_from_controller();

    std::vector<std::string> problems;
    Section site = default_site();
    try {
        if (const std::string path = find_config(line, log); !path.empty())
            site = ConfigFile{path}.top_level(site_options, section_stems());
    } catch (const Error& error) {
        problems.push_back(fmt::format("{}; the notice goes through the mail program", error.what()));
    }
    if (site.has("mailprog-path")) ::setenv("PATH", site.text("mailprog-path").c_str(), 1);
    std::vector<SlurmNotice> notices = notices_to(arguments.back(), arguments.end()[-2], site, problems);
    for (const std::string& problem : problems) log.error(problem);
    if (!site.has("sender") && !is_on_path("mail"))
        fail_usage("the notice cannot be sent; set sender in the configuration, or install a mail program");
    hand_over(std::move(notices), site, log);
    return problems.empty() ? ExitStatus::done : ExitStatus::failed;
}

}  // namespace sluice
