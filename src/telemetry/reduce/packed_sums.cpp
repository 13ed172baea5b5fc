#include "telemetry/reduce/packed_sums.hpp"

#include "telemetry/reduce/packed_numbers.hpp"

namespace sluice {
namespace {

constexpr std::int64_t job_sums_version = 1;

// Each `code_` function both packs and unpacks. `like` came earlier, and is apt to be the same.

// One number says which of the flags are set.
template <class Coder, class... Flag>
void code_flags(Coder& coder, Flag&... flags) {
    std::int64_t bits = 0;
    std::int64_t bit = 1;
    ((bits |= flags ? bit : 0, bit <<= 1), ...);
    coder.number(bits);
    if constexpr (Coder::reads) ((flags = (bits & 1) != 0, bits >>= 1), ...);
}

template <class Coder, class Enum>
void code_enum(Coder& coder, Enum& value) {
    auto number = static_cast<std::int64_t>(value);
    coder.number(number);
    if constexpr (Coder::reads) value = static_cast<Enum>(static_cast<std::uint8_t>(number));
}

bool have_one_shape(const SumBins& a, const SumBins& b) {
    return a.step_s == b.step_s && a.first == b.first && a.bins.size() == b.bins.size();
}

template <class Coder>
void code_bins(Coder& coder, auto& sums, const BinnedSums& like, bool is_shaped_alike) {
    if constexpr (Coder::reads) {
        if (is_shaped_alike) sums = like;
    }
    for (const auto part : {&BinnedSums::whole, &BinnedSums::recent}) {
        auto& bins = sums.*part;
        if (!is_shaped_alike) coder.size(bins.bins);
        if (bins.bins.empty()) continue;
        if (!is_shaped_alike) {
            coder.number(bins.step_s);
            coder.number(bins.first);
        }
        for (const BinMember member : {&SumBin::weight, &SumBin::value, &SumBin::work})
            coder.column(bins.bins, member, (like.*part).bins);
    }
}

void code_spans(auto& coder, auto& spans, std::int64_t reached_ms) {
    coder.size(spans);
    for (auto& span : spans) {
        coder.time(span.first_ms, reached_ms);
        coder.time(span.last_ms, span.first_ms);
        coder.number(span.missing_ms);
        reached_ms = span.last_ms;
    }
}

template <class Coder>
void code_signal(Coder& coder, auto& sums, const SignalSums& like) {
    bool has_samples = sums.samples > 0;
    bool has_work = sums.busy_samples > 0;
    bool is_sampled_alike = sums.samples == like.samples && sums.spans == like.spans;
    bool is_shaped_alike =
        have_one_shape(sums.bins.whole, like.bins.whole) && have_one_shape(sums.bins.recent, like.bins.recent);
    code_flags(coder, has_samples, has_work, is_sampled_alike, is_shaped_alike);
    if (!has_samples) return;
    if (!is_sampled_alike) {
        coder.count(sums.samples);
        code_spans(coder, sums.spans, like.spans.empty() ? no_time : like.spans.front().first_ms);
    } else if constexpr (Coder::reads) {
        sums.samples = like.samples;
        sums.spans = like.spans;
    }
    coder.number(sums.total);
    if (has_work && !sums.spans.empty()) {
        coder.count(sums.busy_samples);
        coder.time(sums.first_busy_ms, sums.spans.front().first_ms);
        coder.time(sums.last_busy_ms, sums.spans.back().last_ms);
    }
    code_bins(coder, sums.bins, like.bins, is_shaped_alike);
}

// Without a counterpart in `like`, a signal is like the last one before it whose bins count samples.
void code_sample_sums(auto& coder, auto& sums, const SampleSums& like) {
    static const SignalSums none;
    const SignalSums* before = &none;
    for (const GpuSignal signal : gpu_signals) {
        auto& own = sums[signal];
        code_signal(coder, own, like[signal].samples > 0 ? like[signal] : *before);
        if (own.samples > 0 && (signal != GpuSignal::memory || before == &none)) before = &own;
    }
    coder.number(sums.errors);
    if (sums.errors == 0) return;
    coder.time(sums.first_error_ms, no_time);
    coder.time(sums.last_error_ms, sums.first_error_ms);
}

template <class Coder>
void code_samples(Coder& coder, auto& gpu) {
    static const SampleSums none;
    bool has_labels = gpu.by_label.samples() > 0;
    bool has_node = gpu.by_node.samples() > 0;
    bool are_same = gpu.by_node == gpu.by_label;
    code_flags(coder, gpu.shows_utilization, has_labels, has_node, are_same);
    if (has_labels) code_sample_sums(coder, gpu.by_label, none);
    if (has_node && !are_same) code_sample_sums(coder, gpu.by_node, gpu.by_label);
    if constexpr (Coder::reads) {
        if (are_same) gpu.by_node = gpu.by_label;
    }
}

void code_node(auto& coder, auto& sums) {
    code_enum(coder, sums.kind);
    coder.text(sums.node);
    coder.text(sums.part);
    code_flags(coder, sums.is_by_card, sums.has_restarted, sums.has_errors, sums.includes_cache);
    coder.time(sums.first_ms, no_time);
    coder.time(sums.last_ms, sums.first_ms);
    coder.time(sums.cpu_from_ms, sums.first_ms);
    coder.time(sums.cpu_until_ms, sums.last_ms);
    for (auto* figure : {&sums.cpu_ms, &sums.peak_bytes, &sums.gpu_peak_bytes}) coder.maybe(*figure);
    for (auto* figure : {&sums.covered_ms, &sums.period_ms, &sums.gpu_busy_ms, &sums.sent_bytes, &sums.received_bytes,
                         &sums.first_cpu_ms})
        coder.number(*figure);
    code_bins(coder, sums.bins, {}, false);
}

void code_job(auto& coder, auto& sums) {
    code_flags(coder, sums.has_older_figures);
    coder.size(sums.gpus);
    for (auto& gpu : sums.gpus) {
        for (auto* name : {&gpu.key.node, &gpu.key.gpu, &gpu.key.uuid}) coder.text(*name);
        code_enum(coder, gpu.key.format);
        coder.maybe(gpu.total_bytes);
        coder.number(gpu.node_gpus);
        code_samples(coder, gpu);
    }
    coder.size(sums.nodes);
    for (auto& node : sums.nodes) code_node(coder, node);
}

}  // namespace

std::string pack_samples(const GpuSums& sums) {
    NumberPacker packer;
    code_samples(packer, sums);
    return packer.finish();
}

void unpack_samples(std::string_view packed, GpuSums& sums) {
    NumberUnpacker unpacker{packed};
    code_samples(unpacker, sums);
}

std::string pack_node(const NodeSums& sums) {
    NumberPacker packer;
    code_node(packer, sums);
    return packer.finish();
}

NodeSums unpack_node(std::string_view packed) {
    NumberUnpacker unpacker{packed};
    NodeSums sums;
    code_node(unpacker, sums);
    return sums;
}

std::string pack_job(const JobSums& sums) {
    if (sums.is_empty()) return {};
    NumberPacker packer;
    packer.number(job_sums_version);
    code_job(packer, sums);
    return packer.finish();
}

JobSums unpack_job(std::string_view packed) {
    NumberUnpacker unpacker{packed};
    std::int64_t version = 0;
    if (!packed.empty()) unpacker.number(version);
    JobSums sums;
    if (version == job_sums_version) code_job(unpacker, sums);
    return sums;
}

std::string counted_part_of(std::string_view packed) {
    JobSums sums = unpack_job(packed);
    for (GpuSums& gpu : sums.gpus) {
        for (SampleSums* samples : {&gpu.by_label, &gpu.by_node}) {
            for (SignalSums& signal : samples->signals) {
                signal.bins = {};
                signal.total = 0;
                signal.forget_work();
            }
        }
    }
    std::erase_if(sums.nodes, [](const NodeSums& each) { return each.kind != NodeSums::Kind::port; });
    for (NodeSums& port : sums.nodes) port.bins = {};
    return pack_job(sums);
}

}  // namespace sluice
