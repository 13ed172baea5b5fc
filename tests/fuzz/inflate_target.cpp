// Whatever the small inflater accepts, libdeflate must inflate to the same bytes.
#include <libdeflate.h>
#include <vector>

#include "fuzz/target.hpp"
#include "jobstats/small_inflate.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    static libdeflate_decompressor* const judge = libdeflate_alloc_decompressor();
    static std::vector<char> expected(1 << 16);
    std::size_t size = 0;
    const bool is_valid = libdeflate_deflate_decompress(judge, bytes.data(), bytes.size(), expected.data(),
                                                        expected.size(), &size) == LIBDEFLATE_SUCCESS;
    // Both buffers have just the slack that is promised, so that the sanitizer sees a byte more.
    std::vector<std::uint8_t> input(bytes.size() + inflate_slack_bytes);
    std::copy(bytes.begin(), bytes.end(), input.begin());
    for (const std::size_t claimed : {size, size / 2, 3 * bytes.size()}) {
        std::vector<char> output(claimed + inflate_slack_bytes);
        if (!small_inflate({input.data(), bytes.size()}, {output.data(), claimed})) continue;
        require(is_valid && claimed == size && std::equal(output.data(), output.data() + size, expected.data()));
    }
}

}  // namespace sluice
