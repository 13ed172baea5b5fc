#include "fuzz/target.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        sluice::fuzz({reinterpret_cast<const char*>(data), size});
    } catch (const sluice::Error& error) {
        sluice::require(*error.what() != '\0');
    }
    return 0;
}
