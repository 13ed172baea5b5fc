#include "base/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <random>
#include <tuple>

#include "base/error.hpp"
#include "base/forwarding.hpp"
#include "base/precautions.hpp"
#include "base/text.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

bool is_standard_output(const std::string& path) {
    return path.empty() || path == "-" || path == "/dev/stdout";
}

// Through any link, so that the rename replaces the file and not the link.
std::string resolved(const std::string& path) {
    std::error_code error;
    if (fs::is_directory(path, error)) fail("cannot write {}: it is a folder", path);
    const fs::path target = fs::weakly_canonical(path, error);
    return error ? path : target.string();
}

// Empty for what is written in place.
std::string target_of(const std::string& path, Output::Path kind) {
    if (kind == Output::Path::given) return is_standard_output(path) || is_stream(path) ? "" : resolved(path);
    require_plain_if_there(path);
    return path;
}

std::string draft_beside(const fs::path& target) {
    return target.parent_path() / fmt::format(".{}.{:08x}", target.filename().string(), std::random_device{}());
}

// Whoever puts a file in sluice's way in a folder such as /tmp must not get its successor.
bool could_be_planted(const fs::path& path) {
    std::error_code ignored;
    return (fs::status(path.parent_path() / ".", ignored).permissions() & fs::perms::others_write) != fs::perms::none;
}

void copy_access(const File& file, const std::string& model) {
    struct stat old {};
    struct stat made {};
    const int descriptor = file.descriptor();
    if (::lstat(model.c_str(), &old) != 0 || ::fstat(descriptor, &made) != 0) return;
    if (old.st_uid != made.st_uid && could_be_planted(model)) return;
    const bool keeps_group = made.st_gid == old.st_gid || ::fchown(descriptor, made.st_uid, old.st_gid) == 0;
    if (!keeps_group && (old.st_mode & (S_IRGRP | S_IROTH)) == S_IRGRP) {
        fail(
            "cannot write {}: the group of {}, {}, would lose its access; add this user to that group, or give the "
            "folder that group and chmod g+s",
            file.name(), model, old.st_gid);
    }
    ::fchmod(descriptor, old.st_mode & 0770);
    // A run under sudo must not take the file away from the user that cron runs as. Only root can give it back.
    if (::geteuid() == 0 && keeps_group) std::ignore = ::fchown(descriptor, old.st_uid, old.st_gid);
}

File open_draft(const std::string& draft, const std::string& target, Output::Path kind) {
    if (kind == Output::Path::given) {
        const UsersUmask umask;
        File file = File::open(draft, O_WRONLY | O_CREAT | O_EXCL, target);
        struct stat old {};
        if (::stat(target.c_str(), &old) == 0) ::fchmod(file.descriptor(), old.st_mode & 0775);
        return file;
    }
    File file = File::open(draft, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW, target);
    try {
        copy_access(file, target);
    } catch (const Error&) {
        ::unlink(draft.c_str());
        throw;
    }
    return file;
}

File open_in_place(const std::string& path) {
    return is_standard_output(path) ? File::duplicate(STDOUT_FILENO, "standard output") : File::open(path, O_WRONLY);
}

}  // namespace

Output::Output(const std::string& path, Path kind)
    : kind_{kind},
      target_{target_of(path, kind)},
      draft_{target_.empty() ? "" : draft_beside(target_)},
      file_{draft_.empty() ? open_in_place(path) : open_draft(draft_, target_, kind)} {}

Output::~Output() {
    if (!draft_.empty()) ::unlink(draft_.c_str());
}

void Output::check_writable(const std::string& path) {
    if (!is_stream(path)) const Output discarded{path};
}

void Output::write(std::string_view text) {
    if (kind_ == Path::given && !is_utf8(text)) return write_bytes(valid_utf8(text));
    write_bytes(text);
}

void Output::write_bytes(std::string_view text) {
    if (buffer_.size() + text.size() < (1 << 16)) {
        buffer_.append(text);
        return;
    }
    file_.write(buffer_);
    buffer_.clear();
    file_.write(text);
}

void Output::share_like(const std::string& model) const {
    copy_access(file_, model);
}

void Output::commit() {
    file_.write(buffer_);
    buffer_.clear();
    if (draft_.empty()) return note_standard_output();
    file_.sync();
    if (std::rename(draft_.c_str(), target_.c_str()) != 0) fail("cannot write {}: {}", target_, system_reason());
    draft_.clear();
}

void write_results(const std::string& path, const std::function<void(Output&)>& write) {
    try {
        Output output{path};
        write(output);
        output.commit();
    } catch (const ClosedPipe&) {
        return;
    }
}

void print(std::string_view text) {
    write_results("", [&](Output& output) { output.write(text); });
}

void replace_file(const std::string& path, std::string_view content, Output::Path kind) {
    Output output{path, kind};
    output.write_bytes(content);
    output.commit();
}

}  // namespace sluice
