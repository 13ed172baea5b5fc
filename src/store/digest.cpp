#include "store/digest.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>

#include "store/manifest.hpp"
#include "store/segment_reader.hpp"

namespace sluice {
namespace {

using namespace digest;

constexpr std::size_t least_jobs = 2048;

class GivenSummary final : public SummarySource {
public:
    explicit GivenSummary(const Summary* summary) : summary_{summary} {}
    const Summary* summary_of(const Job& /*job*/) override { return summary_; }

private:
    const Summary* summary_;
};

template <class T>
void append(std::string& bytes, const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

struct DigestWriter::Entries {
    struct Entry {
        std::uint32_t seat;
        Row row;
        Times times;
        Use cpu, gpu;

        auto kind() const {
            return std::tuple{row.flags, row.phase, row.cores,        row.gpus,
                              +cpu.form, +gpu.form, cpu.used_ms == 0, gpu.used_ms == 0};
        }
    };

    template <class Narrow>
    Narrow narrow(Maybe value, std::int64_t most = std::numeric_limits<Narrow>::max()) {
        all_fit &= !value || (*value >= 0 && *value < most);
        return static_cast<Narrow>(value.value_or(-1));
    }

    Use use_of(const MeasuredJob& job, const std::optional<TimeUse>& use) {
        if (!use) return {};
        const auto source = static_cast<std::uint32_t>(use->source);
        return {job.counted_ms(*use),
                narrow<std::uint32_t>(use->units, max_count + 1) << 3 | source << 1 | (use->implausible ? 1 : 0)};
    }

    // Its key is the names and then their sizes, so that one user's seats sort together.
    std::uint32_t seat_of(const Job& job) {
        key.clear();
        for (const std::string_view* name : seat_names(job)) key.append(*name);
        // The jobs table would respell such a name.
        all_fit &= key.find('\0') == std::string::npos;
        for (const std::string_view* name : seat_names(job)) append(key, narrow<std::uint8_t>(std::ssize(*name)));
        return seats.try_emplace(key, static_cast<std::uint32_t>(seats.size())).first->second;
    }

    std::vector<Entry> list;
    absl::flat_hash_map<std::string, std::uint32_t> seats;
    std::string key;
    bool all_fit = true;
    TimeSpan dates;
    bool all_are_dated = true;
};

DigestWriter::DigestWriter() : entries_{std::make_unique<Entries>()} {}

DigestWriter::~DigestWriter() = default;

void DigestWriter::add(const Job& job, const Summary* summary, const TelemetryReadings* telemetry) {
    Entries& all = *entries_;
    // Each run must report a damaged summary, by its job.
    all.all_fit &= summary || (!is_summary_text(job.admin_comment) && !job.admin_comment.starts_with("js1:"));
    GivenSummary source{summary};
    const MeasuredJob measured{job, job.elapsed_s.value_or(0), source, telemetry};
    const auto flags = (measured.cpu() ? Row::has_cpu : 0) | (measured.gpu() ? Row::has_gpu : 0) |
                       (job.is_interactive() ? Row::interactive : 0) | (summary ? Row::has_summary : 0) |
                       (job.never_eligible ? Row::never_eligible : 0);
    all.all_are_dated &= !job.never_eligible && job.last_seen();
    const auto time = [&](Maybe epoch) {
        all.dates.add(epoch);
        return all.narrow<std::uint32_t>(epoch);
    };
    all.list.push_back({all.seat_of(job),
                        {all.narrow<std::int32_t>(job.elapsed_s), all.narrow<std::int32_t>(job.cores),
                         all.narrow<std::int16_t>(measured.gpus()), job.state.phase, static_cast<std::uint8_t>(flags)},
                        {time(job.submit), time(job.eligible), time(job.start), time(job.end)},
                        all.use_of(measured, measured.cpu()),
                        all.use_of(measured, measured.gpu())});
}

std::optional<DigestWriter::Digest> DigestWriter::take() {
    const auto all = std::exchange(entries_, std::make_unique<Entries>());
    if (!all->all_fit || all->list.size() < least_jobs) return std::nullopt;
    std::vector<std::vector<const Entries::Entry*>> by_seat(all->seats.size());
    for (const Entries::Entry& entry : all->list) by_seat[entry.seat].push_back(&entry);
    std::vector<std::pair<std::string_view, std::uint32_t>> in_order{all->seats.begin(), all->seats.end()};
    std::sort(in_order.begin(), in_order.end());

    Digest digest;
    if (all->all_are_dated) digest.span = {*all->dates.least, *all->dates.most + 1};
    auto& result = digest.parts;
    for (const auto& [key, number] : in_order) {
        auto& list = by_seat[number];
        Seat seat{static_cast<std::uint32_t>(list.size()), {}};
        const std::size_t text_bytes = key.size() - 5;
        std::memcpy(seat.name_bytes.data(), key.data() + text_bytes, 5);
        append(result[seats], seat);
        result[seats].append(key.substr(0, text_bytes));
        std::stable_sort(list.begin(), list.end(), [](const auto* a, const auto* b) {
            return std::pair{a->kind(), a->row.elapsed_s} < std::pair{b->kind(), b->row.elapsed_s};
        });
        const Entries::Entry* last = nullptr;
        for (const Entries::Entry* entry : list) {
            Row row = entry->row;
            if (last && last->kind() == entry->kind()) row.flags |= Row::like_last;
            last = entry;
            append(result[jobs], row);
            append(result[times], entry->times);
            if ((entry->row.flags & Row::has_cpu) != 0) append(result[cpu], entry->cpu);
            if ((entry->row.flags & Row::has_gpu) != 0) append(result[gpu], entry->gpu);
        }
    }
    return digest;
}

std::string DigestWriter::Digest::describe(const std::array<std::uint64_t, digest::parts>& offsets) const {
    std::string text = span ? fmt::format("{},{}:{}", version, span->start, span->end) : fmt::format("{},:", version);
    for (std::size_t part = 0; part < parts.size(); ++part)
        text += fmt::format(",{}:{}:{}", offsets[part], parts[part].size(), checksum_of(parts[part]));
    return text;
}

bool DigestReader::load(const File& file, std::string_view description, Needs needs) {
    if (take_until(description, ',') != version) return false;
    file_name_ = file.name();
    needs_ = needs;
    std::string_view span = take_until(description, ',');
    const Maybe since = parse_digits(take_until(span, ':'));
    gives_dates_ = needs.window && (since < needs.window->start || parse_digits(span) > needs.window->end);
    const std::array<bool, parts> is_needed{true, true, gives_dates_, needs.cpu, needs.gpu};
    for (std::size_t part = 0; part < parts; ++part) {
        std::string_view words = take_until(description, ',');
        rest_[part] = {};
        if (!is_needed[part]) continue;
        const auto number = [&] {
            return static_cast<std::uint64_t>(parse_digits(take_until(words, ':')).value_or(0));
        };
        const std::uint64_t offset = number();
        const std::size_t size = std::min(number(), file.size());
        if (buffers_[part].size() < size) buffers_[part].resize(size + size / 4);
        rest_[part] = {buffers_[part].data(), file.read_at(offset, {buffers_[part].data(), size})};
        if (checksum_of(rest_[part]) != words) fail_damaged(file_name_, "is damaged: its checksum is wrong");
    }
    return true;
}

void DigestReader::fail_short() const {
    fail_damaged(file_name_, "has a digest that ends too soon");
}

}  // namespace sluice
