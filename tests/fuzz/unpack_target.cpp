// Archives, compressions, UTF-16 and the test for strangers: all that stands between a path and a reader.
#include <array>

#include "base/byte_stream.hpp"
#include "base/text.hpp"
#include "fuzz/target.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    require(is_utf8(printable(bytes)));
    const MemoryFile file{bytes};
    // A small input may unpack to 256 MiB, which would take too long.
    const Tick tick = [ticks = 0](std::uint64_t /*bytes*/) mutable {
        if (++ticks > 200) fail("enough");
    };
    InputResolver resolver;
    for (const InputPath& input : resolver.resolve({file.input().path}, tick)) {
        if (!input.passed_over.empty()) continue;
        const File member = input.open();
        const auto stream = open_stream(member);
        std::array<char, 4096> buffer{};
        std::uint64_t size = 0;
        while (const std::size_t count = stream->read(buffer)) {
            size += count;
            tick(0);
        }
        require(!is_plain(member) || size == member.size());
    }
}

}  // namespace sluice
