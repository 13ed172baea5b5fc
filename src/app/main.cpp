// sluice: a command from the table, or else the alerts and reports.
#include "app/mailprog_command.hpp"
#include "app/session.hpp"
#include "app/subcommands.hpp"
#include "base/forwarding.hpp"
#include "base/precautions.hpp"
#include "ranks/rank.hpp"

int main(int argc, char** argv) {
    using namespace sluice;
    take_precautions();
    Log log{"sluice"};
    const ExitStatus status = run_logged(log, [&] {
        // Slurm's MailProg is a path without arguments.
        if (argc > 0 && std::string_view{argv[0]}.ends_with("sluice-mailprog"))
            return run_mailprog({argv + 1, argv + argc}, log);
        for (const Subcommand& command : subcommands()) {
            if (argc < 2 || command.name != argv[1]) continue;
            const std::vector<std::string> arguments{argv + 2, argv + argc};
            return command.run ? command.run(arguments, log) : run_session(command.task, arguments, log);
        }
        return run_session(Task::alerts, {argv + 1, argv + argc}, log);
    });
    if (status != ExitStatus::done) let_output_be_forwarded();
    return static_cast<int>(status);
}
