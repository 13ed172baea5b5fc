#include "model/columns.hpp"

#include "model/quantities.hpp"
#include "model/rounding.hpp"
#include "model/selection.hpp"
#include "model/tres.hpp"

namespace sluice {
namespace {

// The table's expressions use these. `Figure` is a pointer or an optional.

template <class Figure>
Maybe source_of(const Figure& figure) {
    return figure ? Maybe{static_cast<std::int64_t>(figure->source)} : Maybe{};
}

template <class Figure>
Maybe share_ppm(const Figure& use, const Job& job) {
    if (!use) return std::nullopt;
    const Wide allocated_s = Wide{use->units} * *job.elapsed_s;
    return saturated((Wide{use->used_ms} * 1000 + allocated_s / 2) / allocated_s);
}

template <class Whole>
Maybe member_of(const Whole* whole, std::int64_t Whole::*member) {
    return whole ? Maybe{whole->*member} : Maybe{};
}

Maybe units_of(const TimeUse* use) {
    return member_of(use, &TimeUse::units);
}

Maybe used_ms_of(const TimeUse* use, const Job& job) {
    return use ? Maybe{std::min(use->used_ms, use->units * *job.elapsed_s * 1000)} : Maybe{};
}

// Accounting has only a peak.
const TimeUse* mean_of(const TimeUse* use) {
    return use && use->source != Source::accounting ? use : nullptr;
}

bool is_implausible(const Evidence<TimeUse>& cpu) {
    return cpu.recorded && !cpu.usable() && cpu.reason != Unmeasured::unknown_threads;
}

Maybe bytes_of(const std::optional<MemoryUse>& use) {
    return use ? Maybe{use->used_bytes} : Maybe{};
}

bool is_bound(const std::optional<MemoryUse>& use) {
    return use && use->is_upper_bound;
}

const TelemetryReadings& telemetry_of(const MeasuredJob& job) {
    static const TelemetryReadings none;
    return job.telemetry() ? *job.telemetry() : none;
}

Maybe of_profile(const MeasuredJob& job, Maybe JobProfile::*member) {
    const JobProfile* profile = job.profile();
    return profile ? profile->*member : Maybe{};
}

std::int64_t utilization_sum_ppm(std::span<const GpuReading> gpus) {
    std::int64_t sum = 0;
    for (const GpuReading& gpu : gpus) sum += *gpu.utilization_ppm;
    return sum;
}

// Rounded as Jobstats shows it.
double shown_gib(Maybe bytes) {
    return round_to(ratio(*bytes, gibibyte), 1);
}

std::int64_t fullest_tenths(std::span<const GpuReading> gpus) {
    double most = 0;
    for (const GpuReading& gpu : gpus) most = std::max(most, shown_gib(gpu.used_bytes));
    return round_even(10 * most);
}

std::int64_t memory_permille(std::span<const GpuReading> gpus) {
    if (gpus.empty()) return 0;
    double sum = 0;
    for (const GpuReading& gpu : gpus)
        sum += 100 * shown_gib(gpu.used_bytes) / std::max(0.1, shown_gib(gpu.total_bytes));
    return round_even(10 * round_to(sum / static_cast<double>(gpus.size()), 1));
}

// `Get` is the column's expression. It is compiled into both functions, so that a loop over jobs makes no call.
template <class Get>
constexpr ColumnSpec with_functions(ColumnSpec spec, Get /*get*/) {
    spec.value_of = [](const MeasuredJob& measured) { return column_value(Get{}(measured.record(), measured)); };
    return spec;
}

template <class Get>
constexpr ColumnSpec with_fill(ColumnSpec spec, Get get) {
    spec.fill = [](std::span<const Job> jobs, JobContext& context, std::int64_t* numbers, std::string_view* texts) {
        for (const Job& job : jobs) {
            const auto value = Get{}(job, MeasuredJob{job, context});
            if constexpr (std::is_same_v<decltype(value), const std::string_view>) {
                *texts++ = value;
            } else {
                *numbers++ = column_value(value).number.value_or(unknown_value);
            }
        }
    };
    return with_functions(spec, get);
}

constexpr int listed = ColumnSpec::listed;
constexpr int scanned = ColumnSpec::scanned;
constexpr int packed = ColumnSpec::packed;
constexpr int ranged = ColumnSpec::ranged;

#define SPEC(name, type, origin, use, help)                                                   \
    ColumnSpec {                                                                              \
        name, ColumnSpec::Type::type, ColumnSpec::Origin::origin, use, help, nullptr, nullptr \
    }
#define GET(expression) \
    []([[maybe_unused]] const Job& job, [[maybe_unused]] const MeasuredJob& measured) { return expression; }
#define FIELD(id, name, type, use, member, help) with_fill(SPEC(name, type, field, use, help), GET(member)),
#define EXTRA(id, name, type, use, member, help) SPEC(name, type, extra, use, help),
#define RECORD(id, name, type, use, expression, help) with_fill(SPEC(name, type, record, use, help), GET(expression)),
#define MEASURE(id, name, type, use, expression, help) \
    with_functions(SPEC(name, type, measure, use, help), GET(expression)),
constexpr std::array<ColumnSpec, column_count> column_specs{
#include "model/columns.inc"
};
#undef SPEC
#undef GET
#undef FIELD
#undef EXTRA
#undef RECORD
#undef MEASURE

}  // namespace

const ColumnSpec& spec_of(Col column) {
    return column_specs[column.index];
}

std::vector<std::string> listed_column_names() {
    std::vector<std::string> names;
    for (const Col column : columns_for(listed)) names.emplace_back(spec_of(column).name);
    return names;
}

Col listed_column_named(std::string_view name, std::string_view place) {
    return columns_for(listed)[choice_among(listed_column_names(), name, place, "column")];
}

std::vector<Col> columns_for(int use) {
    std::vector<Col> columns;
    for (std::size_t index = 0; index < column_count; ++index) {
        if ((column_specs[index].use & use) != 0) columns.push_back({index});
    }
    return columns;
}

}  // namespace sluice
