#include "store/segment_writer.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "model/gpu_nodes.hpp"
#include "store/schema.hpp"
#include "store/segment_image.hpp"
#include "store/staged_column.hpp"
#include "store/store.hpp"

namespace sluice {
namespace {

constexpr std::size_t max_staged_bytes = std::size_t{48} << 20;
// The staged columns are added up anew after about this much.
constexpr std::size_t recount_bytes = std::size_t{1} << 20;
constexpr std::size_t least_chunk_rows = most_rows;
constexpr std::size_t most_chunk_rows = 16 * most_rows;
constexpr int stored_uses = ColumnSpec::scanned | ColumnSpec::packed | ColumnSpec::ranged;

using RowOrder = std::vector<std::uint32_t>;

template <class T>
void stage(StagedColumn& column, const T& value) {
    if constexpr (std::is_same_v<T, std::string_view>) {
        column.add_text(value);
    } else {
        column.add(column_value(value).number);
    }
}

// One of the tables beside the jobs.
template <class Columns>
class StagedDetails {
public:
    StagedDetails() {
        Columns::each(blank, [&](const char* /*name*/, const auto& /*member*/) { columns_.emplace_back(); });
    }

    void add_job(std::span<const typename Columns::Item> items) {
        for (const auto& item : items) {
            auto column = columns_.begin();
            Columns::each(item, [&](const char* /*name*/, const auto& member) { stage(*column++, member); });
        }
        firsts_.push_back(static_cast<std::uint32_t>(columns_.front().size()));
    }

    std::size_t bytes() const {
        std::size_t sum = 0;
        for (const StagedColumn& column : columns_) sum += column.bytes();
        return sum;
    }

    void move_to(SegmentImage& image, const char* table, const RowOrder& jobs) {
        RowOrder rows;
        for (const std::uint32_t job : jobs) {
            for (std::uint32_t row = firsts_[job]; row < firsts_[job + 1]; ++row) rows.push_back(row);
        }
        std::vector<std::int64_t> values;
        auto column = columns_.begin();
        Columns::each(blank, [&]<class T>(const char* name, const T& /*member*/) {
            column->gather(rows, values);
            if constexpr (std::is_same_v<T, std::string_view>) {
                image.add_texts(table, std::string{name} + text_suffix, column->renumber_texts(values),
                                DatasetEntry::Encoding::deflated);
            }
            image.add_column(table, name, values);
            column++->clear();
        });
        firsts_.resize(1);
    }

private:
    static constexpr typename Columns::Item blank{};

    std::vector<StagedColumn> columns_;
    RowOrder firsts_{0};  // by job, and one more
};

// All that is known of a job when it is stored. Slurm's GPU zeros are believed, and the segment says where.
struct IngestContext final : JobContext {
    const Summary* summary = nullptr;
    const TelemetryReadings* telemetry = nullptr;
    Maybe threads;
    GpuNodes gpu_nodes;

    const Summary* summary_of(const Job& /*job*/) override { return summary; }
    const TelemetryReadings* telemetry_of(const Job& /*job*/) override { return telemetry; }
    bool slurm_sees_gpus_of(const Job& job) override { return gpu_nodes.could_show_work_of(job); }
    Maybe threads_per_core(const Job& /*job*/) override { return threads; }
};

void fill_extras(RowExtras& extras, const Summary* summary, const TelemetryReadings* telemetry) {
    extras.summary_nodes = summary ? std::ssize(summary->nodes) : Maybe{};
    extras.summary_gpus = summary ? std::ssize(summary->gpus) : Maybe{};
    extras.summary_span_s = summary ? summary->span_s : Maybe{};
    extras.telemetry_gpus = telemetry ? std::ssize(telemetry->gpus) : Maybe{};
    if (telemetry) {
        extras.telemetry = *telemetry;
    } else {
        extras.telemetry.clear();
    }
    extras.telemetry_sums = extras.telemetry.sums;
    extras.cpu = extras.telemetry.cpu.value_or(CpuReading{});
    extras.cpu_ms = extras.telemetry.cpu ? extras.cpu.used_ms : Maybe{};
}

// Jobs that a report takes or leaves together.
struct RowGroup {
    bool is_finished = false;  // it ran and ended
    std::int64_t cluster = 0;
    std::int64_t partition = 0;
    bool has_gpus = false;

    bool operator==(const RowGroup&) const = default;
    std::strong_ordering operator<=>(const RowGroup&) const = default;
};

// Small groups share a chunk, which ends as soon as it may, so that a large group has chunks of its own.
std::vector<std::size_t> chunk_ends_of(const RowOrder& order, const std::vector<RowGroup>& groups) {
    std::vector<std::size_t> ends;
    for (std::size_t first = 0, row = 0; row < order.size(); ++row) {
        const std::size_t rows = row - first;
        if (rows == most_chunk_rows || (rows >= least_chunk_rows && groups[order[row]] != groups[order[first]]))
            ends.push_back(first = row);
    }
    ends.push_back(order.size());
    return ends;
}

}  // namespace

struct SegmentWriter::Tables {
    std::vector<Col> stored = columns_for(stored_uses);
    std::array<StagedColumn, column_count> jobs;
    std::vector<RecordId> record_ids;
    std::vector<RowGroup> groups;
    StagedDetails<NodeColumns> summary_nodes;
    StagedDetails<GpuColumns> summary_gpus, telemetry_gpus;
    IngestContext context;
    RowExtras extras;

    void add_job(const Job& job) {
        const MeasuredJob measured{job, context};
        context.gpu_nodes.learn_from(job);
        fill_extras(extras, context.summary, context.telemetry);
#define FIELD(id, name, type, use, member, help) stage(jobs[col::id.index], (member));
#define EXTRA FIELD
#define RECORD(...)
#define MEASURE(...)
#include "model/columns.inc"
#undef FIELD
#undef EXTRA
#undef RECORD
#undef MEASURE
        for (const Col column : stored) {
            const ColumnSpec& spec = spec_of(column);
            if (!spec.is_derived()) continue;
            const auto [number, text] = spec.value_of(measured);
            spec.is_text() ? jobs[column.index].add_text(text) : jobs[column.index].add(number);
        }
        const std::size_t row = groups.size();
        groups.push_back({job.state.phase == Phase::ended && job.ran(), jobs[col::cluster.index][row],
                          jobs[col::partition.index][row], jobs[col::gpus.index][row] > 0});
        record_ids.push_back(job.record_id);
    }

    std::size_t bytes() const {
        std::size_t sum = summary_nodes.bytes() + summary_gpus.bytes() + telemetry_gpus.bytes();
        for (const StagedColumn& column : jobs) sum += column.bytes();
        return sum;
    }

    SegmentImage take_image(bool deflates) {
        RowOrder order(groups.size());
        std::iota(order.begin(), order.end(), 0U);
        std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return record_ids[a] < record_ids[b]; });
        StagedColumn input_rows = places_in(order);
        std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return groups[a] < groups[b]; });

        SegmentImage image{chunk_ends_of(order, groups)};
        std::vector<std::int64_t> values;
        for (const Col column : stored) {
            const ColumnSpec& spec = spec_of(column);
            const auto encoding = encoding_of(spec, deflates);
            const std::string name{spec.name};
            StagedColumn& staged = jobs[column.index];
            staged.gather(order, values);
            if (spec.is_text())
                image.add_texts(table_of(spec), name + text_suffix, staged.renumber_texts(values), encoding);
            image.add_job_column(table_of(spec), name, values, encoding);
            staged.clear();
        }
        input_rows.gather(order, values);
        image.add_job_column(jobs_table, input_row_column, values, DatasetEntry::Encoding::deflated);
        summary_nodes.move_to(image, summary_nodes_table, order);
        summary_gpus.move_to(image, summary_gpus_table, order);
        telemetry_gpus.move_to(image, telemetry_gpus_table, order);
        const GpuNodes nodes = std::exchange(context.gpu_nodes, {});
        image.add_texts(gpu_nodes_table, shown_nodes_dataset, nodes.shown_list(), DatasetEntry::Encoding::plain);
        image.add_texts(gpu_nodes_table, believed_nodes_dataset, nodes.believed_list(), DatasetEntry::Encoding::plain);
        groups.clear();
        record_ids.clear();
        return image;
    }

    static DatasetEntry::Encoding encoding_of(const ColumnSpec& spec, bool deflates) {
        if ((spec.use & ColumnSpec::ranged) != 0) return DatasetEntry::Encoding::ranged;
        const bool is_plain = (spec.use & ColumnSpec::scanned) != 0 && !deflates;
        return is_plain ? DatasetEntry::Encoding::plain : DatasetEntry::Encoding::deflated;
    }

    static StagedColumn places_in(const RowOrder& order) {
        std::vector<std::int64_t> places(order.size());
        for (std::size_t place = 0; place < order.size(); ++place)
            places[order[place]] = static_cast<std::int64_t>(place);
        StagedColumn column;
        for (const std::int64_t place : places) column.add(place);
        return column;
    }
};

SegmentWriter::SegmentWriter(std::string folder, SegmentSettings settings)
    : folder_{std::move(folder)}, settings_{settings}, tables_{std::make_unique<Tables>()} {
    tables_->context.threads = settings.threads_per_core;
}

SegmentWriter::~SegmentWriter() = default;

void SegmentWriter::add(const Job& job, const Summary* summary, const TelemetryReadings* telemetry) {
    Job row = job;
    if (summary) row.admin_comment = decoded_comment;
    tables_->context.summary = summary;
    tables_->context.telemetry = telemetry;
    tables_->add_job(row);
    const auto nodes = summary ? summary->nodes : std::span<const SummaryNode>{};
    const auto gpus = summary ? summary->gpus : std::span<const GpuReading>{};
    const auto telemetry_gpus = telemetry ? telemetry->gpus : std::span<const GpuReading>{};
    tables_->summary_nodes.add_job(nodes);
    tables_->summary_gpus.add_job(gpus);
    tables_->telemetry_gpus.add_job(telemetry_gpus);

    uncounted_bytes_ += sizeof(Job) + nodes.size_bytes() + gpus.size_bytes() + telemetry_gpus.size_bytes() +
                        row.admin_comment.size() + row.node_list.size() + row.name.size() +
                        (telemetry ? telemetry->sums.size() : 0);
    if (uncounted_bytes_ >= recount_bytes) {
        staged_bytes_ = tables_->bytes();
        uncounted_bytes_ = 0;
    }

    ++segment_.rows;
    segment_.open_rows += job.state.phase == Phase::ended ? 0 : 1;
    segment_.submits.add(job.submit.value_or(0));
    segment_.starts.add(job.start.value_or(0));
    for (const Maybe time : {job.submit, job.eligible, job.start, job.end}) keep_min(segment_.reach.least, time);
    keep_max(segment_.reach.most, job.last_seen());
    keep_min(segment_.first_start, job.start ? job.start : job.submit);
}

bool SegmentWriter::is_full() const {
    return rows() >= max_segment_rows || staged_bytes_ >= max_staged_bytes;
}

Segment SegmentWriter::write(std::vector<std::string> fields, bool is_settled) {
    Segment segment = std::exchange(segment_, {});
    staged_bytes_ = uncounted_bytes_ = 0;
    segment.fields = std::move(fields);
    segment.is_deflated = settings_.deflates;
    segment.is_settled = is_settled;
    segment.derivation = derivation_version;
    segment.threads_per_core = settings_.threads_per_core;
    const std::string image = tables_->take_image(settings_.deflates).finish("a new segment of " + folder_, segment);
    write_segment_file(folder_, image, segment);
    return segment;
}

}  // namespace sluice
