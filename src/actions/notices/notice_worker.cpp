#include "actions/notices/notice_worker.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <thread>

#include "accounting/sacct.hpp"
#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

constexpr std::int64_t summary_timeout_s = 60;
// Past this age a notice is not worth another call to sacct, so a long queue or a hanging slurmdbd delays it no more.
constexpr std::int64_t most_summary_age_s = 900;
constexpr std::int64_t most_notice_age_s = 3600;

void pass_time(std::uint64_t /*bytes*/) {}

// A short job's end can reach slurmdbd seconds before its start does. Until then its record is called "allocation",
// and belongs to no array.
bool awaits_start_record(const Job& job, const SlurmNotice& notice, std::int64_t age_s) {
    constexpr std::int64_t wait_for_tasks_s = 7;
    if (notice.subject.starts_with("Slurm Array Summary ") && age_s < wait_for_tasks_s) return true;
    return job.name == "allocation" && !contains(notice.subject, " Name=allocation ");
}

bool accounting_has_end(const SlurmNotice& notice, std::int64_t age_s) {
    constexpr std::int64_t wait_for_steps_s = 20;
    bool has_end = false;
    bool is_open = false;
    const File jobs = Sacct{summary_timeout_s, pass_time}.jobs_with_ids({notice.job_id}, {notice.cluster});
    for_each_job(jobs, pass_time, [&](const Job& job) {
        if (!notice.user.empty() && job.user != notice.user) return;
        is_open |= job.state.phase != Phase::ended || (job.accounted.has_open_step && age_s < wait_for_steps_s);
        is_open |= awaits_start_record(job, notice, age_s);
        // An earlier attempt of the job, or an older job with its number, is not what the notice is about.
        has_end |= job.state.name != "REQUEUED" && job.end >= notice.written - most_notice_age_s;
    });
    return has_end && !is_open;
}

std::string summary_of(const SlurmNotice& notice, const Section& site) {
    Command command{{"/proc/self/exe", notice.job_id, "--threads=1", "--clusters=" + notice.cluster}};
    if (!notice.user.empty()) command.arguments.push_back("--user=" + notice.user);
    if (!site.file().empty()) command.arguments.push_back("--config-file=" + site.file());
    command.timeout_s = summary_timeout_s;
    return run_command(command, pass_time).output.first_bytes(1 << 18);
}

// As Slurm would have sent it. Some `mail` programs run a line that begins with a tilde as a command.
void hand_to_mail_program(const SlurmNotice& notice, std::string_view text) {
    const File input = File::temporary();
    std::string lines;
    while (!text.empty()) {
        const std::string_view line = take_line(text);
        lines.append(line.starts_with('~') ? " " : "").append(line).append("\n");
    }
    input.write(lines);
    Command command{{"mail", "-s", notice.subject, notice.address}};
    command.input = &input;
    run_command(command, pass_time);
}

}  // namespace

void NoticeWorker::note(std::string_view subject, std::string_view problem) {
    log_.warning(fmt::format("{}: {}: {}", Zone::local().iso(std::time(nullptr)), excerpt(subject), problem));
}

// None while the summary is worth waiting for.
std::optional<std::string> NoticeWorker::text_for(const SlurmNotice& notice, std::int64_t age_s) {
    if (notice.job_id.empty()) return notice.subject + "\n";
    const bool may_wait = static_cast<double>(age_s) < site_.number("mailprog-wait-seconds");
    std::string problem = "it has waited too long";
    try {
        if (may_wait || age_s < most_summary_age_s) {
            if (accounting_has_end(notice, age_s)) return notice.subject + "\n\n" + summary_of(notice, site_);
            problem = "accounting does not have the job's end";
        }
    } catch (const Error& error) {
        problem = error.what();
    }
    if (may_wait && is_on_path("sacct")) return std::nullopt;
    note(notice.subject, "it has no summary: " + problem);
    return fmt::format("{}\n\nThe job's summary could not be made. To see it later, run: sluice {} -M {}\n",
                       notice.subject, notice.job_id, notice.cluster);
}

Delivery NoticeWorker::deliver(const SlurmNotice& notice, const std::string& text, const BeforeSend& before_send) {
    Delivery delivery{Delivery::Result::refused, "there is neither a sender in the configuration nor a mail program"};
    try {
        if (site_.has("sender")) {
            const auto transport = smtp_transport(site_, Zone::local(), std::time(nullptr));
            transport->read_password();
            delivery = transport->send({notice.address, notice.subject, Body::of_text(text)}, before_send);
        }
    } catch (const Error& error) {
        delivery.reason = error.what();
    }
    const bool may_have_gone =
        delivery.result == Delivery::Result::accepted || delivery.result == Delivery::Result::unknown;
    if (may_have_gone || !is_on_path("mail")) return delivery;
    if (site_.has("sender")) note(notice.subject, "it goes through the mail program: " + delivery.reason);
    before_send();
    try {
        hand_to_mail_program(notice, text);
    } catch (const Error& error) {
        return {Delivery::Result::unknown, error.what()};
    }
    return {};
}

void NoticeWorker::send_plain(const SlurmNotice& notice) {
    deliver(notice, notice.subject + "\n", [] {});
}

void NoticeWorker::attend_to(const std::string& path) {
    const std::int64_t now = std::time(nullptr);
    if (next_try_.contains(path) && now < next_try_.at(path)) return;
    const std::optional<File> claimed = NoticeSpool::claim(path);
    if (!claimed) return;
    const SlurmNotice notice = NoticeSpool::read(*claimed);
    const std::int64_t age_s = std::max<std::int64_t>(0, now - notice.written);
    next_try_[path] = now + std::clamp<std::int64_t>(age_s / 2, 1, 120);
    const std::optional<std::string> text = text_for(notice, age_s);
    if (!text) return;
    const Delivery delivery = deliver(notice, *text, [&] { std::filesystem::remove(path); });
    const bool waits = delivery.result == Delivery::Result::unavailable && age_s < most_notice_age_s;
    if (delivery.result != Delivery::Result::accepted) {
        const bool is_unknown = delivery.result == Delivery::Result::unknown;
        note(notice.subject, fmt::format("the mail to {} {}: {}", notice.address,
                                         waits        ? "waits"
                                         : is_unknown ? "may or may not have gone"
                                                      : "was not sent",
                                         delivery.reason));
    }
    if (!waits) {
        std::filesystem::remove(path);
        next_try_.erase(path);
    } else if (!std::filesystem::exists(path)) {
        NoticeSpool{std::filesystem::path{path}.parent_path()}.add(notice);
        std::this_thread::sleep_for(std::chrono::seconds{next_try_.at(path) - now});
    }
}

void NoticeWorker::drain(const NoticeSpool& spool, std::optional<File> slot) {
    while (slot) {
        for (const std::string& path : spool.waiting()) {
            try {
                attend_to(path);
            } catch (const Error& error) {
                note(std::filesystem::path{path}.filename().string(), fmt::format("set aside: {}", error.what()));
                std::filesystem::rename(path, path + ".bad");
            }
        }
        if (spool.waiting().empty()) {
            // A notice that came while every slot was taken has started no worker, so look again after letting go.
            slot.reset();
            if (!spool.waiting().empty()) slot = spool.take_slot();
        } else {
            std::this_thread::sleep_for(std::chrono::milliseconds{250});
        }
    }
}

}  // namespace sluice
