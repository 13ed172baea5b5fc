// --format prometheus: a run's results, and how the run itself went.
#pragma once

#include <string>

#include "actions/mail/mail_sender.hpp"
#include "app/command_line.hpp"
#include "app/setup.hpp"
#include "engine/run.hpp"

namespace sluice {

// An Error if --format prometheus or --fail-if-found is given to a command that has nothing for it.
void check_monitoring_options(const CommandLine& line);

// `sender` is null in a run that does not mail.
std::string metrics_text(const Outcome& outcome, const CommandLine& line, const Setup& setup, bool has_succeeded,
                         const MailSender* sender = nullptr);

}  // namespace sluice
