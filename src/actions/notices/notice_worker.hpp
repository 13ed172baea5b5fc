// Sends Slurm's notices, with the job's summary where it can be had. A notice leaves the spool before its text goes, so
// none is sent twice.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "actions/mail/transport.hpp"
#include "actions/notices/notice_spool.hpp"
#include "base/log.hpp"
#include "config/section.hpp"

namespace sluice {

class NoticeWorker {
public:
    NoticeWorker(const Section& site, Log& log) : site_{site}, log_{log} {}

    // Until the spool is empty.
    void drain(const NoticeSpool& spool, std::optional<File> slot);
    // For when there is no spool to wait in.
    void send_plain(const SlurmNotice& notice);

private:
    void attend_to(const std::string& path);
    std::optional<std::string> text_for(const SlurmNotice& notice, std::int64_t age_s);
    Delivery deliver(const SlurmNotice& notice, const std::string& text, const BeforeSend& before_send);
    void note(std::string_view subject, std::string_view problem);

    const Section& site_;
    Log& log_;
    std::map<std::string, std::int64_t> next_try_;  // by path
};

}  // namespace sluice
