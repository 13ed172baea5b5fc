// What the fuzz targets share. Each defines `fuzz`, which may end in an Error, and in no other way but by returning.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/input_path.hpp"
#include "base/zone.hpp"

namespace sluice {

void fuzz(std::string_view bytes);

inline void require(bool holds) {
    if (!holds) std::abort();
}

// For bytes that sluice wrote itself, which it may not refuse.
void require_no_error(auto read) {
    try {
        read();
    } catch (const Error&) {
        std::abort();
    }
}

// Removes the first byte, and gives a number below `count` for it.
inline std::size_t take_choice(std::string_view& bytes, std::size_t count) {
    if (bytes.empty()) return 0;
    const std::size_t choice = static_cast<unsigned char>(bytes[0]) % count;
    bytes.remove_prefix(1);
    return choice;
}

// A zone whose clocks change.
inline const Zone& new_york() {
    static const Zone zone = Zone::named("America/New_York");
    return zone;
}

inline void ignore_tick(std::uint64_t /*bytes*/) {}

// Bytes as a file in TMPDIR, which scripts/fuzz keeps in memory. The listing of inputs would refuse a file without a
// name.
class MemoryFile {
public:
    explicit MemoryFile(std::string_view bytes) { replace(bytes); }
    MemoryFile(const MemoryFile&) = delete;
    ~MemoryFile() {
        ::close(descriptor_);
        ::unlink(path_.c_str());
    }

    void replace(std::string_view bytes) const {
        require(::pwrite(descriptor_, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
        require(::ftruncate(descriptor_, std::ssize(bytes)) == 0);
    }

    InputPath input() const { return {"input", path_}; }

private:
    std::string path_ = std::filesystem::temp_directory_path() / "sluice-fuzz-XXXXXX";
    int descriptor_ = ::mkstemp(path_.data());
};

}  // namespace sluice
