#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <utility>

#include "fuzz/target.hpp"

namespace {

// A reader makes its large buffers for each file, and ASan would map and unmap each, which takes longer than the rest
// of a small input. So those are used again, and are poisoned while they wait.
constexpr std::size_t least_kept_bytes = std::size_t{16} << 10;
constexpr std::size_t most_kept_bytes = std::size_t{2} << 20;

struct KeptBlock {
    void* start = nullptr;
    std::size_t bytes = 0;
};

thread_local std::array<KeptBlock, 16> kept_blocks;
thread_local std::size_t next_kept = 0;

}  // namespace

// Counting their comparisons would only slow every allocation down.
[[clang::no_sanitize("coverage")]] void* operator new(std::size_t bytes) {
    for (std::size_t i = 0; bytes >= least_kept_bytes && i < kept_blocks.size(); ++i) {
        if (kept_blocks[i].bytes != bytes) continue;
        kept_blocks[i].bytes = 0;
        ASAN_UNPOISON_MEMORY_REGION(kept_blocks[i].start, bytes);
        return std::exchange(kept_blocks[i].start, nullptr);
    }
    return std::malloc(bytes);
}

[[clang::no_sanitize("coverage")]] void operator delete(void* start, std::size_t bytes) noexcept {
    if (bytes < least_kept_bytes || bytes > most_kept_bytes) return std::free(start);
    auto* place = std::ranges::find(kept_blocks, nullptr, &KeptBlock::start);
    if (place == kept_blocks.end()) place = &kept_blocks[next_kept++ % kept_blocks.size()];
    std::free(place->start);
    ASAN_POISON_MEMORY_REGION(start, bytes);
    *place = {start, bytes};
}

void operator delete(void* start) noexcept {
    std::free(start);
}

// What ASan's own forms of new allocate comes back through those.
extern "C" const char* __asan_default_options() {  // NOLINT: the sanitizer's name
    return "alloc_dealloc_mismatch=0:quarantine_size_mb=8";
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        sluice::fuzz({reinterpret_cast<const char*>(data), size});
    } catch (const sluice::Error& error) {
        sluice::require(*error.what() != '\0');
    }
    return 0;
}
