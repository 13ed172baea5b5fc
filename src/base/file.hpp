// Files and folders. Every failure is an Error that names the path.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

// Called often during long work with the bytes done since the last call. It may throw to end the work.
using Tick = std::function<void(std::uint64_t)>;

class File {
public:
    // `flags` are those of open(2). Messages call the file `name`, if given. O_NOFOLLOW marks a file of sluice's own. A
    // new one is closed to others, and in a setgid folder the group may do with it what it may do with the folder.
    static File open(const std::string& path, int flags, const std::string& name = {});
    // A nameless file in TMPDIR that vanishes with the process.
    static File temporary();
    // Another handle on an open descriptor, known in messages as `name`.
    static File duplicate(int descriptor, const std::string& name);

    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    ~File();

    // From now on, `size` and the reads see only these bytes of what they saw, as for a member of an archive.
    void narrow(std::uint64_t offset, std::uint64_t size);

    const std::string& name() const { return name_; }
    int descriptor() const { return descriptor_; }
    // By which this process alone can open it again.
    std::string private_path() const;
    std::uint64_t size() const;
    std::int64_t modified_ns() const;

    // Reads what is there, up to the buffer's size; 0 at the end.
    std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const;
    // The first `bytes` as they are on disk, or all there are.
    std::string first_bytes(std::size_t bytes) const;
    void write(std::string_view bytes) const;
    void append(const File& other) const;
    void sync() const;

private:
    File(int descriptor, std::string name) : descriptor_{descriptor}, name_{std::move(name)} {}

    int descriptor_;
    std::string name_;
    std::uint64_t begin_ = 0;
    std::optional<std::uint64_t> size_;
};

// True for "-", a pipe or a device: what can be read only once, and only by this process.
bool is_stream(const std::string& path);

// Copies a stream into a temporary file. `tick` is called while it waits, too.
File copy_of_stream(const std::string& path, const Tick& tick);

// A whole file or stream of at most `limit_bytes`.
std::string read_file(const std::string& path, std::uint64_t limit_bytes);

// For sluice's own state. Empty if there is no such file. Any other failure, and a link or pipe there, is an Error.
std::string read_file_if_there(const std::string& path, std::uint64_t limit_bytes);

// The files that `paths` name or hold at any depth, each once: in the order given, a folder's by name.
// Hidden files and folders are left out, and so is a folder that `takes_folder` returns true for.
using FolderTaker = std::function<bool(const std::string&)>;
std::vector<std::string> list_files(const std::vector<std::string>& paths, const FolderTaker& takes_folder = {});

// The text of errno.
std::string system_reason();

}  // namespace sluice
