#include "jobstats/summary_decoder.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "jobstats/base64.hpp"
#include "jobstats/small_inflate.hpp"
#include "jobstats/summary_json.hpp"
#include "model/job.hpp"

namespace sluice {
namespace {

constexpr std::size_t gzip_header_bytes = 10;
constexpr std::size_t gzip_trailer_bytes = 8;

std::uint32_t four_bytes_at(const std::uint8_t* bytes) {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes, 4);
    return word;
}

template <class Buffer>
void grow(Buffer& buffer, std::size_t size) {
    if (buffer.size() < size) buffer.resize(size);
}

}  // namespace

struct SummaryDecoder::Workspace {
    std::string_view inflate(std::size_t member_bytes);

    std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater{
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
    SummaryJson reader;
    std::vector<std::uint8_t> member;
    std::vector<char> json;
    std::size_t json_bytes = 0;
};

// Gives the problem, if there is one.
std::string_view SummaryDecoder::Workspace::inflate(std::size_t member_bytes) {
    constexpr std::string_view damaged = "its gzip data is damaged or cut short";
    if (member_bytes < gzip_header_bytes + gzip_trailer_bytes) return damaged;
    const std::uint8_t* trailer = member.data() + member_bytes - gzip_trailer_bytes;
    json_bytes = four_bytes_at(trailer + 4);
    // DEFLATE cannot shrink anything more than 1032 times.
    if (json_bytes > member_bytes * 1032) return damaged;
    if (json_bytes > max_summary_bytes) return "it would inflate to more than 16 MiB";
    grow(json, json_bytes + std::max(inflate_slack_bytes, json_padding_bytes));

    const bool has_plain_header = four_bytes_at(member.data()) == 0x00088B1F;
    if (has_plain_header && small_inflate({member.data() + gzip_header_bytes, trailer}, {json.data(), json_bytes})) {
        return libdeflate_crc32(0, json.data(), json_bytes) == four_bytes_at(trailer) ? "" : damaged;
    }
    const auto status =
        libdeflate_gzip_decompress(inflater.get(), member.data(), member_bytes, json.data(), json_bytes, nullptr);
    return status == LIBDEFLATE_SUCCESS ? "" : damaged;
}

SummaryDecoder::SummaryDecoder() : workspace_{std::make_unique<Workspace>()} {}

SummaryDecoder::~SummaryDecoder() = default;

SummaryDecoder::Result SummaryDecoder::decode(std::string_view admin_comment) {
    if (admin_comment.starts_with("js1:h4si"))
        return {nullptr, "it was put in lower case, as Slurm 22.05's sacctmgr does"};
    if (!is_summary_text(admin_comment)) return {};
    admin_comment.remove_prefix(4);
    grow(workspace_->member, admin_comment.size() + inflate_slack_bytes);
    const auto member_bytes = decode_base64(admin_comment, workspace_->member.data());
    if (!member_bytes) return {nullptr, "it is not base64, or is cut short"};
    if (const std::string_view problem = workspace_->inflate(*member_bytes); !problem.empty())
        return {nullptr, problem};
    workspace_->json[workspace_->json_bytes] = '\0';
    const std::string_view json{workspace_->json.data(), workspace_->json_bytes};
    const Summary* summary = workspace_->reader.read_usual(json);
    if (!summary) summary = workspace_->reader.read_any(json);
    if (!summary) return {nullptr, "it is not JSON with an object for each node"};
    return {summary->nodes.empty() ? nullptr : summary, {}, json};
}

}  // namespace sluice
