// A store's manifest, under a checksum that is right. What is read can be written and read again.
#include "fuzz/target.hpp"
#include "store/manifest.hpp"

namespace sluice {

void fuzz(std::string_view bytes) {
    const Manifest manifest = parse_manifest(fmt::format("{}checksum {}\n", bytes, checksum_of(bytes)), "manifest");
    require(manifest.rows() >= 0);
    require(parse_manifest(format_manifest(manifest), "manifest").segments.size() == manifest.segments.size());
}

}  // namespace sluice
