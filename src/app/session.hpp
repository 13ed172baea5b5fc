// Rank 0's whole job, in two halves. The first needs the other ranks and changes nothing. The second writes and mails,
// and comes after MPI or the threads have ended, so that a rank which is lost cannot leave it half done.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "app/chat_posts.hpp"
#include "app/command_line.hpp"
#include "app/mailing.hpp"
#include "app/setup.hpp"
#include "base/log.hpp"
#include "engine/run.hpp"
#include "report/plain_table.hpp"

namespace sluice {

class Session {
public:
    explicit Session(Log& log) : log_{log} {}

    void analyse(Link& link, Task task, const std::vector<std::string>& arguments);
    ExitStatus act();

private:
    std::string draw_charts() const;
    ReportContext report_context();
    ExitStatus report_findings();
    ExitStatus write_report(const std::function<void(Output&)>& write);
    ExitStatus finish_alerts(const ReportContext& context);
    void write_answer(const Terminal& terminal, Output& output);
    void write_result(Output& output);
    void write_explanations(Output& output) const;

    Log& log_;
    CommandLine line_;
    Setup setup_;
    std::optional<Mailing> mailing_;
    std::optional<ChatPosts> chat_;
    Outcome outcome_;
};

// A host rank's life: a Session on rank 0, whose command line decides for all, and its helper on any other.
ExitStatus run_session(Task task, const std::vector<std::string>& arguments, Log& log);

}  // namespace sluice
