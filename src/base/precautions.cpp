#include "base/precautions.hpp"

#include <sys/stat.h>

#include <csignal>
#include <filesystem>

#include "base/error.hpp"

namespace sluice {

namespace fs = std::filesystem;

namespace {

mode_t users_umask = S_IWGRP | S_IWOTH;

}  // namespace

UsersUmask::UsersUmask() : before_{::umask(users_umask)} {}

UsersUmask::~UsersUmask() {
    ::umask(before_);
}

void take_precautions() {
    users_umask = ::umask(0) | S_IWOTH;
    ::umask(users_umask | S_IRWXO);
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
}

void require_plain_if_there(const std::string& path) {
    std::error_code ignored;
    const fs::file_status status = fs::symlink_status(path, ignored);
    if (fs::exists(status) && !fs::is_regular_file(status))
        fail("{} is not a plain file, and sluice follows no link there; remove it, or put the file in its place", path);
}

void require_no_planted_folder(const std::string& path) {
    std::error_code ignored;
    const fs::perms permissions = fs::status(fs::path{path}.parent_path(), ignored).permissions();
    const bool is_shared = (permissions & (fs::perms::group_write | fs::perms::others_write)) != fs::perms::none;
    if (is_shared && fs::is_symlink(path, ignored))
        fail("{} is a link in a folder that others can write to; put the folder itself there", path);
}

}  // namespace sluice
