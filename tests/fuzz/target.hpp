// What the fuzz targets share. Each defines `fuzz`, which may end in an Error, and in no other way but by returning.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/input_path.hpp"

namespace sluice {

void fuzz(std::string_view bytes);

inline void require(bool holds) {
    if (!holds) std::abort();
}

inline void ignore_tick(std::uint64_t /*bytes*/) {}

// Bytes as a file that has a path.
class MemoryFile {
public:
    explicit MemoryFile(std::string_view bytes) : descriptor_{::memfd_create("input", 0)} {
        require(::write(descriptor_, bytes.data(), bytes.size()) == std::ssize(bytes));
    }
    MemoryFile(const MemoryFile&) = delete;
    ~MemoryFile() { ::close(descriptor_); }

    InputPath input() const { return {"input", fmt::format("/proc/self/fd/{}", descriptor_)}; }

private:
    int descriptor_;
};

}  // namespace sluice
