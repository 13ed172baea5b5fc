#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <libdeflate.h>

#include <random>

#include "jobstats/base64.hpp"
#include "jobstats/small_inflate.hpp"
#include "jobstats/summary_decoder.hpp"
#include "jobstats/summary_json.hpp"
#include "support/mutation.hpp"
#include "synthetic_history.hpp"

namespace sluice {
namespace {

const std::string usual =
    R"({"nodes":{"a1":{"total_memory":4096,"used_memory":1024,"total_time":27.5,"cpus":2,"gpu_total_memory":{"0":80,"1":80},)"
    R"("gpu_used_memory":{"0":7,"1":8},"gpu_utilization":{"1":9.5}},"a2":{"cpus":1}},"total_time":30,"gpus":2})";

std::string text_of(const Summary* summary) {
    if (!summary) return "none";
    std::string text;
    for (const SummaryNode& node : summary->nodes) {
        text += fmt::format("{} {} {} {} {} {}; ", node.name, node.cores.value_or(-1), node.cpu_ms.value_or(-1),
                            node.used_bytes.value_or(-1), node.total_bytes.value_or(-1), node.has_gpu_utilization);
    }
    for (const GpuReading& gpu : summary->gpus) {
        text += fmt::format("{} {} {}; ", gpu.utilization_ppm.value_or(-1), gpu.used_bytes.value_or(-1),
                            gpu.total_bytes.value_or(-1));
    }
    return text;
}

TEST(SummaryDecoder, ReadsAnyCompressionAndAnyJsonSpelling) {
    SummaryDecoder decoder;
    const std::string expected = "a1 2 27500 1024 4096 true; a2 1 -1 -1 -1 false; -1 7 80; 95000 8 80; ";
    for (const int level : {0, 1, 9})
        EXPECT_EQ(text_of(decoder.decode(encode_summary(usual, level)).summary), expected);
    const std::string loose =
        R"({"new": [1], "nodes": {"a\u0031": {"cpus": 2.0, "total_time": 2.75e1, "used_memory": null}}})";
    EXPECT_EQ(text_of(decoder.decode(encode_summary(loose)).summary), "a1 2 27500 -1 -1 false; ");
}

TEST(SummaryDecoder, TellsNoSummaryFromADamagedOne) {
    SummaryDecoder decoder;
    for (const char* comment : {"", "JS1:Short", "JS1:None", "moved by an admin"}) {
        EXPECT_FALSE(decoder.decode(comment).summary);
        EXPECT_EQ(decoder.decode(comment).problem, "");
    }
    const std::string good = encode_summary(usual);
    std::string flipped = good;
    flipped[60] = flipped[60] == 'A' ? 'B' : 'A';
    for (const std::string& comment :
         {good.substr(0, 80), good.substr(0, 81), flipped, std::string{"JS1:"}, encode_summary("[1]"),
          encode_summary(std::string(max_summary_bytes + 1, ' ')), std::string{"js1:h4siaa"}}) {
        EXPECT_FALSE(decoder.decode(comment).summary);
        EXPECT_NE(decoder.decode(comment).problem, "") << comment.substr(0, 40);
    }
}

TEST(SummaryJson, AgreesWithSimdjsonOnWhateverItAccepts) {
    std::mt19937 random{3};
    SummaryJson reader;
    int accepted = 0;
    for (int round = 0; round < 50'000; ++round) {
        std::string json = mutated(usual, "0123456789.,:{}\"e- \\", random);
        const std::size_t size = json.size();
        json.append(json_padding_bytes, '\0');
        const std::string quick = text_of(reader.read_usual({json.data(), size}));
        if (quick == "none") continue;
        ++accepted;
        ASSERT_EQ(quick, text_of(reader.read_any({json.data(), size}))) << json;
    }
    EXPECT_GT(accepted, 15'000);
}

TEST(Base64, AgreesWithAbseil) {
    std::mt19937 random{4};
    for (int round = 0; round < 5000; ++round) {
        std::string bytes(random() % 200, '\0');
        for (char& c : bytes) c = static_cast<char>(random());
        std::string text = absl::Base64Escape(bytes);
        if (round % 2 == 1 && !text.empty()) text[random() % text.size()] = static_cast<char>(random());
        std::vector<std::uint8_t> out(text.size() + 1);
        const auto size = decode_base64(text, out.data());
        ASSERT_EQ(size.has_value(), absl::Base64Unescape(text, &bytes)) << text;
        ASSERT_EQ(size ? std::string(out.data(), out.data() + *size) : bytes, bytes);
    }
}

TEST(SmallInflate, AgreesWithLibdeflateOnGoodAndDamagedStreams) {
    std::mt19937 random{5};
    libdeflate_decompressor* judge = libdeflate_alloc_decompressor();
    int accepted = 0;
    for (int round = 0; round < 600; ++round) {
        std::string text = usual.substr(0, random() % usual.size());
        for (auto extra = random() % 30; extra > 0; --extra)
            text.append(random() % 9 == 0 ? random() % 400 : 1, static_cast<char>(random() % 90));
        std::string member;
        ASSERT_TRUE(absl::Base64Unescape(encode_summary(text, 1 + round % 9).substr(4), &member));
        for (int damage = 0; damage < 60; ++damage) {
            std::vector<std::uint8_t> stream(member.begin() + 10, member.end() - 8);
            if (damage > 0) stream[random() % stream.size()] ^= static_cast<std::uint8_t>(1 << random() % 8);
            const std::size_t size = damage % 10 == 9 ? random() % stream.size() : stream.size();
            stream.resize(size + inflate_slack_bytes);
            stream.shrink_to_fit();
            std::vector<char> out(text.size() + inflate_slack_bytes);
            if (!small_inflate({stream.data(), size}, {out.data(), text.size()})) continue;
            accepted += damage == 0 ? 1 : 0;
            std::string expected(text.size(), '\0');
            ASSERT_EQ(
                libdeflate_deflate_decompress(judge, stream.data(), size, expected.data(), expected.size(), nullptr),
                LIBDEFLATE_SUCCESS);
            ASSERT_EQ(std::string(out.data(), text.size()), expected);
        }
    }
    libdeflate_free_decompressor(judge);
    EXPECT_GT(accepted, 550);
}

}  // namespace
}  // namespace sluice
