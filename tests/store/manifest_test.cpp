#include "store/manifest.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scratch.hpp"

namespace sluice {
namespace {

Manifest with_line(std::string_view line) {
    const std::string text = fmt::format("sluice-store 1\n{}\n", line);
    return parse_manifest(fmt::format("{}checksum {}\n", text, checksum_of(text)), "manifest.txt");
}

TEST(Manifest, RefusesImpossibleValuesUnderARightChecksum) {
    EXPECT_EQ(with_line("segment a.h5 rows=2 since= until=-5").rows(), 2);
    EXPECT_EQ(with_line("read ab -1").records_read.at("ab"), all_records);
    for (const auto* line : {"segment a.h5 rows=-2", "segment a.h5 rows=9223372036854775807", "segment a.h5 bytes=x",
                             "segment a.h5 open=", "segment a.h5 since=soon", "segment a.h5 settled=yes",
                             "generation 9223372036854775807", "read ab -2", "fetched ab 5"}) {
        EXPECT_THAT(error_of([&] { with_line(line); }), testing::StartsWith("manifest.txt holds ")) << line;
    }
}

TEST(Manifest, KnowsOfAPartialViewUntilThatTimeIsFetchedWhole) {
    Manifest manifest;
    manifest.add_fetched("ab", {0, 120});
    manifest.add_partly_fetched("ab", {100, 200});
    manifest = parse_manifest(format_manifest(manifest), "manifest.txt");
    EXPECT_TRUE(manifest.has_partial_view(std::nullopt));
    EXPECT_TRUE(manifest.has_partial_view(Window{150, 300}));
    EXPECT_FALSE(manifest.has_partial_view(Window{0, 120}));
    manifest.add_fetched("ab", {120, 200});
    EXPECT_FALSE(manifest.has_partial_view(std::nullopt));
}

}  // namespace
}  // namespace sluice
