#include "actions/notices/notice_spool.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/output.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

constexpr std::string_view notice_header = "sluice notice 1";
constexpr int most_notice_workers = 4;

}  // namespace

NoticeSpool::NoticeSpool(std::string folder) : folder_{std::move(folder)} {
    if (::mkdir(folder_.c_str(), S_IRWXU) != 0 && errno != EEXIST)
        fail("cannot make {}: {}; check mailprog-spool", folder_, system_reason());
    struct stat found {};
    if (::lstat(folder_.c_str(), &found) != 0 || !S_ISDIR(found.st_mode) || found.st_uid != ::geteuid() ||
        (found.st_mode & (S_IWGRP | S_IWOTH)) != 0)
        fail("{} must be a folder that only this user can write to; check mailprog-spool", folder_);
}

void NoticeSpool::add(const SlurmNotice& notice) const {
    std::random_device random;
    replace_file(fmt::format("{}/{:012}-{:08x}{:08x}.notice", folder_, notice.written, random(), random()),
                 fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}\nend\n", notice_header, notice.written, notice.address,
                             notice.subject, notice.cluster, notice.user, notice.job_id),
                 Output::Path::own);
}

std::vector<std::string> NoticeSpool::waiting() const {
    std::vector<std::string> paths;
    for (const auto& entry : std::filesystem::directory_iterator{folder_}) {
        if (entry.path().extension() == ".notice") paths.push_back(entry.path());
    }
    std::ranges::sort(paths);
    return paths;
}

std::optional<File> NoticeSpool::take_slot() const {
    for (int slot = 0; slot < most_notice_workers; ++slot) {
        File file = File::open(fmt::format("{}/worker-{}.lock", folder_, slot), O_RDWR | O_CREAT | O_NOFOLLOW);
        if (::flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0) return file;
        if (errno != EWOULDBLOCK) fail("cannot lock {}: {}; check mailprog-spool", file.name(), system_reason());
    }
    return std::nullopt;
}

File NoticeSpool::open_log() const {
    constexpr std::uintmax_t most_log_bytes = 1 << 20;
    const std::string path = folder_ + "/log";
    std::error_code error;
    if (std::filesystem::file_size(path, error) > most_log_bytes && !error)
        std::filesystem::rename(path, path + ".old", error);
    return File::open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
}

std::optional<File> NoticeSpool::claim(const std::string& path) {
    const auto is_there = [&] { return ::access(path.c_str(), F_OK) == 0; };
    try {
        File file = File::open(path, O_RDWR | O_NOFOLLOW);
        if (::flock(file.descriptor(), LOCK_EX | LOCK_NB) == 0 && is_there()) return file;
    } catch (const Error&) {
        if (is_there()) throw;
    }
    return std::nullopt;
}

SlurmNotice NoticeSpool::read(const File& claimed) {
    const std::string content = claimed.first_bytes(1 << 16);
    std::string_view rest = content;
    const bool has_header = take_line(rest) == notice_header;
    SlurmNotice notice;
    const Maybe written = parse_digits(take_line(rest));
    for (std::string* field : {&notice.address, &notice.subject, &notice.cluster, &notice.user, &notice.job_id})
        *field = take_line(rest);
    if (!has_header || !written || take_line(rest) != "end") fail("it is not in version 1 of the notices' format");
    notice.written = *written;
    return notice;
}

}  // namespace sluice
