// Times each kernel that sluice has of its own beside the library that it falls back to.
#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <ctime>
#include <vector>

#include "accounting/text/line_index.hpp"
#include "base/text.hpp"
#include "jobstats/base64.hpp"
#include "jobstats/small_inflate.hpp"
#include "jobstats/summary_json.hpp"
#include "synthetic_history.hpp"

namespace sluice {
namespace {

struct Sample {
    std::string line;  // all but `base64` have padding after their end
    std::string base64;
    std::string deflated;
    std::string json;
};

constexpr std::size_t padding = 64;

std::string padded(std::string_view text) {
    return std::string{text}.append(padding, '\0');
}

std::string_view unpadded(const std::string& text) {
    return std::string_view{text}.substr(0, text.size() - padding);
}

std::vector<Sample> make_samples(libdeflate_decompressor* inflater) {
    const std::string history = SyntheticHistory::whole(1, 5000);
    std::vector<Sample> samples;
    std::vector<std::string_view> cells;
    std::string json(1 << 16, '\0');
    for (std::string_view rest = history; !rest.empty();) {
        const std::string_view line = take_line(rest);
        split(line, "|", cells);
        if (!cells[17].starts_with("JS1:H4")) continue;
        const std::string base64{cells[17].substr(4)};
        std::string member;
        std::size_t size = 0;
        absl::Base64Unescape(base64, &member);
        libdeflate_gzip_decompress(inflater, member.data(), member.size(), json.data(), json.size(), &size);
        samples.push_back({padded(std::string{line} + "\n"), base64, padded(member.substr(10, member.size() - 18)),
                           padded(json.substr(0, size))});
    }
    return samples;
}

// The best of 50 passes, in nanoseconds for each sample. `work` says whether it could do the sample.
template <class Work>
double time_ns(const std::vector<Sample>& samples, Work work) {
    double best = 1e18;
    for (int pass = 0; pass < 50; ++pass) {
        const std::clock_t start = std::clock();
        const auto done = std::count_if(samples.begin(), samples.end(), work);
        best = std::min(best,
                        1e9 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / static_cast<double>(done));
    }
    return best;
}

void compare_all() {
    libdeflate_decompressor* inflater = libdeflate_alloc_decompressor();
    const std::vector<Sample> samples = make_samples(inflater);
    const auto compare = [&](std::string_view name, std::string_view library, auto own, auto theirs) {
        const double own_ns = time_ns(samples, own);
        const double their_ns = time_ns(samples, theirs);
        fmt::print("{:<16}{:>6.0f} ns   {:<12}{:>6.0f} ns   {:.1f} x\n", name, own_ns, library, their_ns,
                   their_ns / own_ns);
    };
    std::string out(1 << 16, '\0');
    std::string scratch;
    std::vector<std::uint32_t> positions(256);
    std::vector<std::string_view> cells;
    SummaryJson reader;

    compare(
        "field splitting", "memchr",
        [&](const Sample& s) { return index_line(s.line.data(), '|', positions).marks > 0; },
        [&](const Sample& s) {
            split(std::string_view{s.line}.substr(0, s.line.find('\n')), "|", cells);
            return !cells.empty();
        });
    compare(
        "base64", "Abseil",
        [&](const Sample& s) {
            return decode_base64(s.base64, reinterpret_cast<std::uint8_t*>(out.data())).has_value();
        },
        [&](const Sample& s) { return absl::Base64Unescape(s.base64, &scratch); });
    compare(
        "inflate", "libdeflate",
        [&](const Sample& s) {
            return small_inflate(
                {reinterpret_cast<const std::uint8_t*>(s.deflated.data()), unpadded(s.deflated).size()},
                {out.data(), unpadded(s.json).size()});
        },
        [&](const Sample& s) {
            return libdeflate_deflate_decompress(inflater, s.deflated.data(), unpadded(s.deflated).size(), out.data(),
                                                 unpadded(s.json).size(), nullptr) == LIBDEFLATE_SUCCESS;
        });
    compare(
        "summary JSON", "simdjson", [&](const Sample& s) { return reader.read_usual(unpadded(s.json)) != nullptr; },
        [&](const Sample& s) { return reader.read_any(unpadded(s.json)) != nullptr; });
    libdeflate_free_decompressor(inflater);
}

}  // namespace
}  // namespace sluice

int main() {
    sluice::compare_all();
}
