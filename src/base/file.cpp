#include "base/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <system_error>

#include "base/error.hpp"
#include "base/precautions.hpp"

namespace sluice {
namespace {

namespace fs = std::filesystem;

// Hands each piece of a stream to `take`, and an empty piece five times a second while none comes.
void read_stream(const std::string& path, const std::function<void(std::string_view)>& take) {
    const File source =
        path == "-" ? File::duplicate(STDIN_FILENO, "standard input") : File::open(path, O_RDONLY | O_NONBLOCK);
    std::vector<char> buffer(1 << 16);
    for (;;) {
        pollfd wanted{source.descriptor(), POLLIN, 0};
        if (::poll(&wanted, 1, 200) <= 0) {
            take({});
            continue;
        }
        const ssize_t count = ::read(source.descriptor(), buffer.data(), buffer.size());
        if (count == 0) return;
        if (count > 0) {
            take({buffer.data(), static_cast<std::size_t>(count)});
        } else if (errno != EINTR && errno != EAGAIN) {
            fail("cannot read {}: {}", source.name(), system_reason());
        }
    }
}

[[noreturn]] void fail_too_large(const std::string& path, std::uint64_t limit_bytes) {
    fail("{} is larger than the limit of {} KiB", path, limit_bytes >> 10);
}

struct stat status_of(const File& file) {
    struct stat status {};
    if (::fstat(file.descriptor(), &status) != 0) fail("cannot read {}: {}", file.name(), system_reason());
    return status;
}

// One member's strict umask must not lock the rest of a team out.
void share_as_folder_does(int descriptor, const fs::path& path) {
    struct stat folder {};
    struct stat file {};
    if (::stat((path.parent_path() / ".").c_str(), &folder) != 0 || (folder.st_mode & S_ISGID) == 0) return;
    if (::fstat(descriptor, &file) == 0) ::fchmod(descriptor, (file.st_mode & 0660) | (folder.st_mode & 0060));
}

void collect(const fs::path& path, const FolderTaker& takes_folder, std::set<fs::path>& seen,
             std::vector<std::string>& files) {
    if (!seen.insert(fs::canonical(path)).second) return;
    if (!fs::is_directory(path)) {
        files.push_back(path.string());
        return;
    }
    if (takes_folder && takes_folder(path)) return;
    std::vector<fs::path> entries;
    for (const fs::directory_entry& entry : fs::directory_iterator{path}) {
        if (!entry.path().filename().string().starts_with('.') && !entry.is_other()) entries.push_back(entry.path());
    }
    std::sort(entries.begin(), entries.end());
    for (const fs::path& entry : entries) collect(entry, takes_folder, seen, files);
}

}  // namespace

std::string system_reason() {
    return std::generic_category().message(errno);
}

File File::open(const std::string& path, int flags, const std::string& name) {
    const bool is_state = (flags & O_NOFOLLOW) != 0;
    if (is_state) require_plain_if_there(path);
    const bool is_new_state = is_state && (flags & O_CREAT) != 0 && ::access(path.c_str(), F_OK) != 0;
    // A folder's default ACL takes the place of the umask, but not of this mode.
    const mode_t mode = is_state ? 0660 : 0666;
    const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC | (is_state ? O_NONBLOCK : 0), mode);
    if (descriptor < 0) fail("cannot open {}: {}", name.empty() ? path : name, system_reason());
    if (is_new_state) share_as_folder_does(descriptor, path);
    return {descriptor, name.empty() ? path : name};
}

File File::temporary() {
    const char* variable = std::getenv("TMPDIR");
    const std::string folder = variable && *variable ? variable : "/tmp";
    std::string path = folder + "/sluice-XXXXXX";
    const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) fail("cannot make a file in {}: {}; set TMPDIR to another folder", folder, system_reason());
    ::unlink(path.c_str());
    return {descriptor, fmt::format("a temporary file in {} (TMPDIR)", folder)};
}

File File::duplicate(int descriptor, const std::string& name) {
    const int copy = ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) fail("cannot use {}: {}", name, system_reason());
    return {copy, name};
}

File::File(File&& other) noexcept
    : descriptor_{std::exchange(other.descriptor_, -1)},
      name_{std::move(other.name_)},
      begin_{other.begin_},
      size_{other.size_} {}

File& File::operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    std::swap(name_, other.name_);
    std::swap(begin_, other.begin_);
    std::swap(size_, other.size_);
    return *this;
}

File::~File() {
    if (descriptor_ >= 0) ::close(descriptor_);
}

std::string File::private_path() const {
    return fmt::format("/proc/self/fd/{}", descriptor_);
}

void File::narrow(std::uint64_t offset, std::uint64_t size) {
    begin_ += offset;
    size_ = size;
}

std::uint64_t File::size() const {
    return size_ ? *size_ : static_cast<std::uint64_t>(status_of(*this).st_size);
}

std::int64_t File::modified_ns() const {
    const timespec time = status_of(*this).st_mtim;
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::size_t File::read_at(std::uint64_t offset, std::span<char> buffer) const {
    if (size_) buffer = buffer.first(std::min<std::uint64_t>(buffer.size(), *size_ - std::min(offset, *size_)));
    offset += begin_;
    std::size_t done = 0;
    while (done < buffer.size()) {
        const ssize_t count =
            ::pread(descriptor_, buffer.data() + done, buffer.size() - done, static_cast<off_t>(offset + done));
        if (count == 0) break;
        if (count < 0 && errno != EINTR) fail("cannot read {}: {}", name_, system_reason());
        if (count > 0) done += static_cast<std::size_t>(count);
    }
    return done;
}

std::string File::first_bytes(std::size_t bytes) const {
    std::string text(bytes, '\0');
    text.resize(read_at(0, text));
    return text;
}

void File::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
        if (count < 0 && errno == EPIPE) throw ClosedPipe{fmt::format("cannot write {}: {}", name_, system_reason())};
        if (count < 0 && errno != EINTR) fail("cannot write {}: {}", name_, system_reason());
        if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    }
}

void File::append(const File& other) const {
    std::vector<char> buffer(1 << 16);
    for (std::uint64_t offset = 0;;) {
        const std::size_t count = other.read_at(offset, buffer);
        if (count == 0) return;
        write({buffer.data(), count});
        offset += count;
    }
}

void File::sync() const {
    if (::fsync(descriptor_) != 0) fail("cannot write {}: {}", name_, system_reason());
}

bool is_stream(const std::string& path) {
    std::error_code ignored;
    // /dev/stdin and /dev/fd/N may lead to a plain file, but to another one in another process.
    return path == "-" || path == "/dev/stdin" || path.starts_with("/dev/fd/") || fs::is_other(path, ignored);
}

File copy_of_stream(const std::string& path, const Tick& tick) {
    File copy = File::temporary();
    read_stream(path, [&](std::string_view piece) {
        copy.write(piece);
        tick(piece.size());
    });
    return copy;
}

std::string read_file(const std::string& path, std::uint64_t limit_bytes) {
    std::string text;
    read_stream(path, [&](std::string_view piece) {
        text.append(piece);
        if (text.size() > limit_bytes) fail_too_large(path, limit_bytes);
    });
    return text;
}

std::string read_file_if_there(const std::string& path, std::uint64_t limit_bytes) {
    std::error_code error;
    if (fs::symlink_status(path, error).type() == fs::file_type::not_found) return "";
    const File file = File::open(path, O_RDONLY | O_NOFOLLOW);
    if (file.size() > limit_bytes) fail_too_large(path, limit_bytes);
    return file.first_bytes(file.size());
}

std::vector<std::string> list_files(const std::vector<std::string>& paths, const FolderTaker& takes_folder) {
    std::vector<std::string> files;
    std::set<fs::path> seen;
    for (const std::string& path : paths) {
        try {
            if (is_stream(path)) {
                files.push_back(path);
            } else {
                collect(path, takes_folder, seen, files);
            }
        } catch (const fs::filesystem_error& error) {
            fail("cannot read {}: {}", error.path1().empty() ? path : error.path1().string(), error.code().message());
        }
    }
    return files;
}

}  // namespace sluice
