#include "store/segment_writer.hpp"

#include <absl/container/flat_hash_map.h>
#include <hdf5.h>

#include <algorithm>
#include <limits>

#include "store/hdf5.hpp"
#include "store/schema.hpp"
#include "store/store.hpp"

namespace sluice {
namespace {

constexpr std::size_t max_staged_bytes = std::size_t{48} << 20;
constexpr hsize_t chunk_rows = 1 << 16;

void write_dataset(const Hdf5Handle& group, const std::string& name, hid_t type, const void* values, hsize_t count,
                   bool deflates) {
    const Hdf5Handle space = group.hold(H5Screate_simple(1, &count, nullptr));
    const Hdf5Handle options = group.hold(H5Pcreate(H5P_DATASET_CREATE));
    if (deflates && count > 0) {
        const hsize_t chunk = std::min(count, chunk_rows);
        group.check(H5Pset_chunk(options.id(), 1, &chunk));
        group.check(H5Pset_shuffle(options.id()));
        group.check(H5Pset_deflate(options.id(), 4));
    }
    const Hdf5Handle dataset =
        group.hold(H5Dcreate2(group.id(), name.c_str(), type, space.id(), H5P_DEFAULT, options.id(), H5P_DEFAULT));
    if (count > 0) group.check(H5Dwrite(dataset.id(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
}

struct Column {
    const char* name = nullptr;
    std::vector<std::int64_t> values;
    // Of a column of text, whose values count the texts in this list, each of which ends in NUL.
    bool is_text = false;
    std::string texts;
    std::int64_t text_count = 0;
    absl::flat_hash_map<std::string, std::int64_t> codes;
    std::size_t last_text_at = 0;

    std::int64_t code_of(std::string_view text, std::size_t& staged_bytes) {
        if (text_count > 0 && values.back() == text_count - 1 &&
            std::string_view{texts}.substr(last_text_at, texts.size() - last_text_at - 1) == text) {
            return values.back();
        }
        // A column such as the job's id, in which hardly any text repeats, is not worth looking up.
        if (text_count < 4096 || 2 * text_count < std::ssize(values)) {
            const auto [entry, is_new] = codes.try_emplace(absl::string_view{text.data(), text.size()}, text_count);
            if (!is_new) return entry->second;
        }
        last_text_at = texts.size();
        texts.append(text).push_back('\0');
        std::replace(texts.begin() + static_cast<std::ptrdiff_t>(last_text_at), texts.end() - 1, '\0', '?');
        staged_bytes += 2 * text.size();
        return text_count++;
    }

    template <class Narrow>
    bool write_as(hid_t type, const Hdf5Handle& group, std::int64_t least, std::int64_t most, bool deflates) const {
        if (least < std::numeric_limits<Narrow>::min() || most > std::numeric_limits<Narrow>::max()) return false;
        const std::vector<Narrow> narrow(values.begin(), values.end());
        write_dataset(group, name, type, narrow.data(), narrow.size(), deflates);
        return true;
    }

    void write(const Hdf5Handle& group, bool deflates) const {
        std::int64_t least = 0;
        std::int64_t most = 0;
        for (const std::int64_t value : values) {
            least = std::min(least, value);
            most = std::max(most, value);
        }
        if (!write_as<std::int8_t>(H5T_STD_I8LE, group, least, most, deflates) &&
            !write_as<std::int16_t>(H5T_STD_I16LE, group, least, most, deflates) &&
            !write_as<std::int32_t>(H5T_STD_I32LE, group, least, most, deflates)) {
            write_dataset(group, name, H5T_STD_I64LE, values.data(), values.size(), deflates);
        }
        if (is_text)
            write_dataset(group, std::string{name} + "_text", H5T_STD_U8LE, texts.data(), texts.size(), deflates);
    }
};

// Takes a row's values in the schema's order.
class TableWriter {
public:
    // `row` hands a blank row to the schema, which names the columns.
    template <class Row>
    TableWriter(const char* name, Row row) : name_{name} {
        const auto declare = [&]<class T>(const char* column, const T& /*value*/) {
            columns_.emplace_back().name = column;
            columns_.back().is_text = std::is_same_v<T, std::string_view>;
        };
        row(declare);
    }

    template <class T>
    void operator()(const char* /*name*/, const T& value) {
        Column& column = columns_[next_];
        next_ = next_ + 1 == columns_.size() ? 0 : next_ + 1;
        staged_bytes_ += sizeof(std::int64_t);
        if constexpr (std::is_same_v<T, std::string_view>) {
            column.values.push_back(column.code_of(value, staged_bytes_));
        } else if constexpr (std::is_same_v<T, Maybe>) {
            column.values.push_back(value.value_or(stored_unknown));
        } else {
            column.values.push_back(static_cast<std::int64_t>(value));
        }
    }

    std::size_t staged_bytes() const { return staged_bytes_; }

    void move_to(const Hdf5Handle& file, bool deflates) {
        const Hdf5Handle group = file.hold(H5Gcreate2(file.id(), name_, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
        for (Column& column : columns_) {
            column.write(group, deflates);
            column.values.clear();
            column.texts.clear();
            column.codes.clear();
            column.text_count = 0;
        }
        staged_bytes_ = 0;
    }

private:
    const char* name_;
    std::vector<Column> columns_;
    std::size_t next_ = 0;
    std::size_t staged_bytes_ = 0;
};

RowExtras extras_of(const Summary* summary, const TelemetryReadings* telemetry) {
    RowExtras extras;
    if (summary) {
        extras.summary_nodes = std::ssize(summary->nodes);
        extras.summary_gpus = std::ssize(summary->gpus);
        extras.summary_span_s = summary->span_s;
    }
    if (!telemetry) return extras;
    extras.telemetry_gpus = std::ssize(telemetry->gpus);
    extras.coverage_ppm = telemetry->coverage_ppm;
    extras.gpu_energy_joules = telemetry->gpu_energy_joules;
    extras.memory_bytes = telemetry->memory_bytes;
    extras.traffic_is_by_cards = telemetry->traffic_is_by_cards;
    extras.memory_includes_cache = telemetry->memory_includes_cache;
    extras.gpu_work_ms = telemetry->gpu_work_ms;
    extras.gpu_unmeasured = static_cast<std::int64_t>(telemetry->gpu_unmeasured);
    extras.cpu_unmeasured = static_cast<std::int64_t>(telemetry->cpu_unmeasured);
    extras.sent_bytes = telemetry->sent_bytes;
    extras.received_bytes = telemetry->received_bytes;
    if (const auto& cpu = telemetry->cpu) {
        extras.cpu_ms = cpu->used_ms;
        extras.idle_nodes = cpu->idle_nodes;
        extras.cpu_is_sampled = cpu->is_sampled;
        extras.cpu_is_partial = cpu->is_partial;
    }
    return extras;
}

constexpr auto blank_gpu = [](auto& column) {
    const GpuReading gpu;
    gpu_columns(gpu, column);
};

}  // namespace

struct SegmentWriter::Tables {
    TableWriter jobs{"jobs", [](auto& column) {
                         const Job job;
                         const RowExtras extras;
                         job_columns(job, extras, column);
                     }};
    TableWriter summary_nodes{"summary_nodes", [](auto& column) {
                                  const SummaryNode node;
                                  node_columns(node, column);
                              }};
    TableWriter summary_gpus{"summary_gpus", blank_gpu};
    TableWriter telemetry_gpus{"telemetry_gpus", blank_gpu};

    std::array<TableWriter*, 4> all() { return {&jobs, &summary_nodes, &summary_gpus, &telemetry_gpus}; }
};

SegmentWriter::SegmentWriter(std::string folder, bool deflates)
    : folder_{std::move(folder)}, deflates_{deflates}, tables_{std::make_unique<Tables>()} {}

SegmentWriter::~SegmentWriter() = default;

void SegmentWriter::add(const Job& job, const Summary* summary, const TelemetryReadings* telemetry) {
    Job row = job;
    if (summary) {
        row.admin_comment = decoded_comment;
        for (const SummaryNode& node : summary->nodes) node_columns(node, tables_->summary_nodes);
        for (const GpuReading& gpu : summary->gpus) gpu_columns(gpu, tables_->summary_gpus);
    }
    if (telemetry) {
        for (const GpuReading& gpu : telemetry->gpus) gpu_columns(gpu, tables_->telemetry_gpus);
    }
    const RowExtras extras = extras_of(summary, telemetry);
    job_columns(row, extras, tables_->jobs);

    ++segment_.rows;
    segment_.open_rows += job.state.phase == Phase::ended ? 0 : 1;
    segment_.submits.add(job.submit.value_or(0));
    segment_.starts.add(job.start.value_or(0));
    for (const Maybe time : {job.submit, job.eligible, job.start, job.end}) keep_min(segment_.reach.least, time);
    keep_max(segment_.reach.most, job.last_seen());
    keep_min(segment_.first_start, job.start ? job.start : job.submit);
}

bool SegmentWriter::is_full() const {
    std::size_t staged_bytes = 0;
    for (const TableWriter* table : tables_->all()) staged_bytes += table->staged_bytes();
    return rows() >= max_segment_rows || staged_bytes >= max_staged_bytes;
}

// The file is built in memory, so that a full disk is met by one plain write and not inside HDF5.
Segment SegmentWriter::write(std::vector<std::string> fields, bool is_settled) {
    const std::string name = "a new segment of " + folder_;
    const Hdf5Handle file = Hdf5Handle::in_memory(name);
    for (TableWriter* table : tables_->all()) table->move_to(file, deflates_);
    Segment segment = std::exchange(segment_, {});
    segment.fields = std::move(fields);
    segment.is_deflated = deflates_;
    segment.is_settled = is_settled;
    write_segment_file(folder_, file.image(), segment);
    return segment;
}

}  // namespace sluice
