#include "store/segment_reader.hpp"

#include <hdf5.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/error.hpp"
#include "store/hdf5.hpp"
#include "store/schema.hpp"

namespace sluice {
namespace {

// A value is read as the word that ends with it, so this much must lie before a column.
constexpr std::size_t word_bytes = sizeof(std::int64_t);
// The processor cannot follow so many columns by itself, so they are fetched ahead, every few rows.
constexpr std::size_t fetch_rows = 8;
constexpr std::size_t fetch_ahead_bytes = 128;
// Far above what the writer stages.
constexpr std::uint64_t max_column_bytes = std::uint64_t{256} << 20;

struct Source {
    const Hdf5Handle& file;
    std::string_view bytes;
    const std::string& name;
};

// A dataset's values where they lie in the file, or a copy if they were compressed.
struct Values {
    const char* data = nullptr;
    std::size_t count = 0;
    std::size_t width = 0;
    std::vector<char> inflated;

    Values() = default;
    Values(const Source& source, const Hdf5Handle& dataset) : count{dataset.rows()} {
        const Hdf5Handle type = dataset.hold(H5Dget_type(dataset.id()));
        width = H5Tget_size(type.id());
        if (width > 8 || count > max_column_bytes / width) fail_damaged(source.name, "has an impossible column");
        if (count == 0) return;
        const haddr_t offset = H5Dget_offset(dataset.id());
        if (offset >= word_bytes && offset <= source.bytes.size() && count * width <= source.bytes.size() - offset) {
            data = source.bytes.data() + offset;
            return;
        }
        inflated.resize(word_bytes + count * width);
        dataset.check(H5Dread(dataset.id(), type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, &inflated[word_bytes]));
        data = &inflated[word_bytes];
    }
};

// Reads a column of any width without a branch.
struct Lane {
    const char* first_word = reinterpret_cast<const char*>(&stored_unknown);
    std::uint32_t stride = 0;  // 0 if all rows hold the same
    std::uint32_t spare_bits = 0;
    const std::string_view* texts = nullptr;
    std::size_t last_text = 0;  // the empty one, for an unknown code

    Lane() = default;
    explicit Lane(const Values& values) {
        if (values.count == 0) return;
        first_word = values.data + values.width - word_bytes;
        spare_bits = static_cast<std::uint32_t>(8 * (word_bytes - values.width));
        if (std::memcmp(values.data, values.data + values.width, (values.count - 1) * values.width) != 0)
            stride = static_cast<std::uint32_t>(values.width);
    }

    std::int64_t at(std::size_t row) const {
        std::int64_t word = 0;
        std::memcpy(&word, first_word + row * stride, sizeof word);
        return word >> spare_bits;
    }
};

class TableReader {
    struct Column {
        Values values;
        Values text_bytes;
        std::vector<std::string_view> texts;
    };

public:
    // Fills in a row's values in the schema's order.
    struct Cursor {
        std::size_t row;
        const Lane* lane;

        template <class T>
        [[gnu::always_inline]] void operator()(const char* /*name*/, T& target) {
            const std::int64_t value = lane->at(row);
            if constexpr (std::is_same_v<T, std::string_view>) {
                target = lane->texts[std::min(static_cast<std::size_t>(value), lane->last_text)];
            } else if constexpr (std::is_same_v<T, Maybe>) {
                target = value == stored_unknown ? Maybe{} : Maybe{value};
            } else if constexpr (std::is_same_v<T, bool>) {
                target = value > 0;
            } else {
                target = static_cast<T>(value);
            }
            ++lane;
        }
    };

    // `row` hands a blank row to the schema, which names the columns.
    template <class Row>
    TableReader(const Source& source, const std::string& name, Row row) : file_name_{source.name} {
        const Hdf5Handle group = source.file.child(name);
        const auto declare = [&]<class T>(const std::string& column, const T& /*value*/) {
            add_column(source, group, column, std::is_same_v<T, std::string_view>);
        };
        row(declare);
        for (const Column& column : columns_) {
            Lane& lane = lanes_.emplace_back(column.values);
            lane.texts = column.texts.data();
            lane.last_text = column.texts.size() - 1;
            if (lane.stride > 0) varying_.push_back(lane);
        }
    }

    std::size_t rows() const { return rows_; }

    Cursor at(std::size_t row) {
        if (row >= rows_) fail_damaged(file_name_, "has fewer rows than its jobs need");
        if (row % fetch_rows == 0 && rows_ - row > fetch_ahead_bytes) {
            for (const Lane& lane : varying_)
                __builtin_prefetch(lane.first_word + row * lane.stride + fetch_ahead_bytes);
        }
        return {row, lanes_.data()};
    }

private:
    void add_column(const Source& source, const Hdf5Handle& group, const std::string& name, bool is_text) {
        Column& column = columns_.emplace_back();
        if (group.has(name)) {
            column.values = Values{source, group.child(name)};
            if (columns_.size() == 1) rows_ = column.values.count;
            if (column.values.count != rows_) fail_damaged(source.name, "has columns of different lengths");
            if (is_text) column.text_bytes = Values{source, group.child(name + "_text")};
        }
        if (!is_text) return;
        for (std::string_view rest{column.text_bytes.data, column.text_bytes.count}; !rest.empty();)
            column.texts.push_back(take_until(rest, '\0'));
        column.texts.emplace_back();
    }

    const std::string& file_name_;
    std::vector<Column> columns_;
    std::size_t rows_ = 0;
    std::vector<Lane> lanes_;
    std::vector<Lane> varying_;
};

// The tables beside the jobs. Each is opened only if some job's figures are asked for.
class Details final : public StoredUse {
public:
    explicit Details(const Source& source) : source_{source} {}

    RowExtras extras;

    void go_past_job() {
        node_row_ += count(extras.summary_nodes);
        summary_gpu_row_ += count(extras.summary_gpus);
        telemetry_gpu_row_ += count(extras.telemetry_gpus);
    }

    const Summary* summary() override {
        if (!extras.summary_nodes) return nullptr;
        read_rows(nodes_, "summary_nodes", node_row_, extras.summary_nodes, summary_.nodes,
                  [](auto& node, auto& column) { node_columns(node, column); });
        read_rows(summary_gpus_, "summary_gpus", summary_gpu_row_, extras.summary_gpus, summary_.gpus, gpu_schema);
        summary_.span_s = extras.summary_span_s;
        return &summary_;
    }

    const TelemetryReadings* telemetry() override {
        if (!extras.telemetry_gpus) return nullptr;
        readings_.clear();
        read_rows(telemetry_gpus_, "telemetry_gpus", telemetry_gpu_row_, extras.telemetry_gpus, readings_.gpus,
                  gpu_schema);
        readings_.coverage_ppm = extras.coverage_ppm;
        readings_.gpu_energy_joules = extras.gpu_energy_joules;
        readings_.memory_bytes = extras.memory_bytes;
        readings_.traffic_is_by_cards = extras.traffic_is_by_cards;
        readings_.memory_includes_cache = extras.memory_includes_cache;
        readings_.gpu_work_ms = extras.gpu_work_ms.value_or(0);
        readings_.gpu_unmeasured = reason_numbered(extras.gpu_unmeasured.value_or(0));
        readings_.cpu_unmeasured = reason_numbered(extras.cpu_unmeasured.value_or(0));
        readings_.sent_bytes = extras.sent_bytes;
        readings_.received_bytes = extras.received_bytes;
        if (extras.cpu_ms)
            readings_.cpu = {*extras.cpu_ms, extras.idle_nodes, extras.cpu_is_sampled, extras.cpu_is_partial};
        return &readings_;
    }

private:
    static constexpr auto gpu_schema = [](auto& gpu, auto& column) { gpu_columns(gpu, column); };

    static std::size_t count(Maybe rows) { return static_cast<std::size_t>(rows.value_or(0)); }

    template <class Item, class Schema>
    void read_rows(std::optional<TableReader>& table, const char* name, std::size_t first, Maybe rows,
                   std::vector<Item>& items, Schema schema) {
        items.clear();
        if (count(rows) == 0) return;
        if (!table) {
            table.emplace(source_, name, [&](auto& column) {
                Item blank;
                schema(blank, column);
            });
        }
        for (std::size_t row = 0; row < count(rows); ++row) {
            TableReader::Cursor cursor = table->at(first + row);
            schema(items.emplace_back(), cursor);
        }
    }

    const Source& source_;
    std::optional<TableReader> nodes_, summary_gpus_, telemetry_gpus_;
    std::size_t node_row_ = 0, summary_gpu_row_ = 0, telemetry_gpu_row_ = 0;
    Summary summary_;
    TelemetryReadings readings_;
};

}  // namespace

void fail_damaged(std::string_view file, std::string_view what) {
    fail("{} {}; restore it from a backup, or ingest into a new store", file, what);
}

File open_segment(const InputPath& input, const Segment& segment) {
    std::error_code error;
    if (std::filesystem::status(input.path, error).type() == std::filesystem::file_type::not_found)
        fail_damaged(input.name, "is missing");
    File file = input.open();
    if (std::cmp_not_equal(file.size(), segment.bytes))
        fail_damaged(input.name, "is damaged: its size is not the one in the manifest");
    return file;
}

void SegmentReader::read(const InputPath& input, const Segment& segment, const Tick& tick,
                         const std::function<void(Job&)>& take) {
    const File file = open_segment(input, segment);
    const auto size = static_cast<std::size_t>(segment.bytes);
    if (bytes_.size() < size) bytes_.resize(size);
    const std::string_view bytes{bytes_.data(), file.read_at(0, {bytes_.data(), size})};
    if (checksum_of(bytes) != segment.checksum) fail_damaged(input.name, "is damaged: its checksum is wrong");
    tick(size);

    const Hdf5Handle handle = Hdf5Handle::open(input.path, input.name);
    const Source source{handle, bytes, input.name};
    Details details{source};
    Job job;
    TableReader jobs{source, "jobs", [&](auto& column) { job_columns(job, details.extras, column); }};
    if (std::cmp_not_equal(jobs.rows(), segment.rows))
        fail_damaged(input.name, "has other rows than the manifest says");
    for (std::size_t row = 0; row < jobs.rows(); ++row) {
        TableReader::Cursor cursor = jobs.at(row);
        job_columns(job, details.extras, cursor);
        // Format 1 does not say how far a record's dump saw, and its segment is the nearest to that.
        if (job.waits() && !job.seen_until) job.seen_until = segment.reach.most;
        job.offset = row;
        job.stored = &details;
        take(job);
        details.go_past_job();
    }
}

}  // namespace sluice
