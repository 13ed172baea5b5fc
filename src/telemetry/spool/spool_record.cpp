#include "telemetry/spool/spool_record.hpp"

#include <concepts>
#include <optional>
#include <type_traits>

namespace sluice {
namespace {

template <class T, class Entry>
concept Is = std::same_as<std::remove_const_t<T>, Entry>;

// The largest values that a reader accepts, so that sums of them cannot overflow.
constexpr std::int64_t any_share = 1'000'000;
constexpr std::int64_t any_time = 10'000'000'000'000;
constexpr std::int64_t any_gpu_bytes = std::int64_t{1} << 44;
constexpr std::int64_t any_power_limit = 100'000'000;
constexpr std::int64_t any_amount = std::int64_t{1} << 50;

// The numbers of the fields are stored: never change or reuse one.
void fields(Is<PodEntry> auto& pod, auto& visit) {
    visit(1, pod.name_space);
    visit(2, pod.name);
}

void fields(Is<GpuEntry> auto& gpu, auto& visit) {
    visit(1, gpu.key);
    visit(2, gpu.uuid);
    visit(3, gpu.minor_number, any_amount);
    visit(4, gpu.jobs);
    visit(5, gpu.pods);
    visit(6, gpu.utilization_ppm, any_share);
    visit(7, gpu.engine_ppm, any_share);
    visit(8, gpu.used_bytes, any_gpu_bytes);
    visit(9, gpu.used_and_reserved_bytes, any_gpu_bytes);
    visit(10, gpu.reserved_bytes, any_gpu_bytes);
    visit(11, gpu.total_bytes, any_gpu_bytes);
    visit(12, gpu.power_mw, any_amount);
    visit(13, gpu.energy_mj, any_amount);
    visit(14, gpu.processes, any_amount);
    visit(15, gpu.process_bytes, any_gpu_bytes);
    visit(16, gpu.sm_ppm, any_share);
    visit(17, gpu.tensor_ppm, any_share);
    visit(18, gpu.encoder_ppm, any_share);
    visit(19, gpu.decoder_ppm, any_share);
    visit(20, gpu.power_limit_mw, any_power_limit);
    visit(21, gpu.partition_ppm, any_share);
}

void fields(Is<CgroupEntry> auto& cgroup, auto& visit) {
    visit(1, cgroup.job);
    visit(2, cgroup.cpu_ms, any_amount);
    visit(3, cgroup.cpus, any_amount);
    visit(4, cgroup.rss_bytes, any_amount);
    visit(5, cgroup.shmem_bytes, any_amount);
    visit(6, cgroup.limit_bytes, any_amount);
    visit(7, cgroup.cache_bytes, any_amount);
    visit(8, cgroup.rss_and_cache_bytes, any_amount);
    visit(9, cgroup.error, any_amount);
}

void fields(Is<PortEntry> auto& port, auto& visit) {
    visit(1, port.name);
    visit(2, port.kind);
    visit(3, port.from_ms, any_time);
    visit(4, port.until_ms, any_time);
    visit(5, port.sent_bytes, any_amount);
    visit(6, port.received_bytes, any_amount);
}

void fields(Is<GapEntry> auto& gap, auto& visit) {
    visit(1, gap.source);
    visit(2, gap.cause);
    visit(3, gap.detail);
}

void fields(Is<SpoolRecord> auto& record, auto& visit) {
    visit(1, record.time_ms, any_time);
    visit(2, record.interval_ms, any_time);
    visit(3, record.node);
    visit(4, record.gpus);
    visit(5, record.cgroups);
    visit(6, record.ports);
    visit(7, record.gaps);
}

template <class T>
concept Code = std::is_enum_v<T>;

struct Encoder {
    std::string bytes;

    void put(std::uint64_t number) {
        for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
        bytes += static_cast<char>(number);
    }

    void put_text(std::uint64_t field, std::string_view text) {
        put(2 * field + 1);
        put(text.size());
        bytes += text;
    }

    // Out of range is unknown, so that no reader need refuse what was written.
    void operator()(std::uint64_t field, Maybe value, std::int64_t most) {
        if (value < 0 || value > most) return;
        put(2 * field);
        put(static_cast<std::uint64_t>(*value));
    }

    void operator()(std::uint64_t field, Code auto code) { (*this)(field, static_cast<std::int64_t>(code), 255); }

    void operator()(std::uint64_t field, const std::string& text) {
        if (!text.empty()) put_text(field, text);
    }

    template <class Entry>
    void operator()(std::uint64_t field, const std::vector<Entry>& entries) {
        for (const Entry& entry : entries) {
            if constexpr (std::same_as<Entry, std::string>) {
                put_text(field, entry);
            } else {
                Encoder inner;
                fields(entry, inner);
                put_text(field, inner.bytes);
            }
        }
    }
};

std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
    std::uint64_t number = 0;
    for (unsigned shift = 0; shift < 63 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<std::uint8_t>(bytes[0]);
        bytes.remove_prefix(1);
        number |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80) return number;
    }
    return std::nullopt;
}

template <class Entry>
bool decode(std::string_view bytes, Entry& entry);

// One field that was read, which finds its place among an entry's.
struct Decoder {
    std::uint64_t tag = 0;
    std::int64_t number = 0;
    std::string_view text;
    bool is_sound = true;

    void operator()(std::uint64_t field, Maybe& value, std::int64_t most) {
        if (tag != 2 * field) return;
        value = number;
        is_sound = number <= most;
    }

    template <Code T>
    void operator()(std::uint64_t field, T& code) const {
        if (tag == 2 * field) code = static_cast<T>(number <= 255 ? number : 0);
    }

    void operator()(std::uint64_t field, std::string& target) const {
        if (tag == 2 * field + 1) target = text;
    }

    template <class Entry>
    void operator()(std::uint64_t field, std::vector<Entry>& entries) {
        if (tag != 2 * field + 1) return;
        if constexpr (std::same_as<Entry, std::string>) {
            entries.emplace_back(text);
        } else {
            is_sound = decode(text, entries.emplace_back());
        }
    }
};

template <class Entry>
bool decode(std::string_view bytes, Entry& entry) {
    while (!bytes.empty()) {
        const auto tag = take_varint(bytes);
        const auto number = take_varint(bytes);
        if (!tag || !number) return false;
        Decoder field{*tag, static_cast<std::int64_t>(*number), {}};
        if (*tag % 2 == 1) {
            if (*number > bytes.size()) return false;
            field.text = bytes.substr(0, *number);
            bytes.remove_prefix(*number);
        }
        fields(entry, field);
        if (!field.is_sound) return false;
    }
    return true;
}

}  // namespace

std::string encode_record(const SpoolRecord& record) {
    Encoder encoder;
    fields(record, encoder);
    return std::move(encoder.bytes);
}

bool decode_record(std::string_view bytes, SpoolRecord& record) {
    // Emptied in place, so that the lists keep their storage from one record to the next.
    record.time_ms = record.interval_ms = std::nullopt;
    record.node.clear();
    record.gpus.clear();
    record.cgroups.clear();
    record.ports.clear();
    record.gaps.clear();
    return decode(bytes, record) && record.time_ms && !record.node.empty();
}

}  // namespace sluice
