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

// So that the block of all columns stays in the processor's first cache.
constexpr std::size_t block_rows = 64;
// Far above what the writer stages.
constexpr std::uint64_t max_column_bytes = std::uint64_t{256} << 20;

[[noreturn]] void fail_damaged(std::string_view file, std::string_view what) {
    fail("{} {}; restore it from a backup, or ingest into a new store", file, what);
}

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
        if (offset <= source.bytes.size() && count * width <= source.bytes.size() - offset) {
            data = source.bytes.data() + offset;
            return;
        }
        inflated.resize(count * width);
        dataset.check(H5Dread(dataset.id(), type.id(), H5S_ALL, H5S_ALL, H5P_DEFAULT, inflated.data()));
        data = inflated.data();
    }

    template <class Narrow>
    void widen_from(std::size_t first, std::size_t rows, std::int64_t* into) const {
        for (std::size_t row = 0; row < rows; ++row) {
            Narrow value = 0;
            std::memcpy(&value, data + (first + row) * sizeof value, sizeof value);
            into[row] = value;  // NOLINT(bugprone-signed-char-misuse): it is a number
        }
    }

    void widen(std::size_t first, std::size_t rows, std::int64_t* into) const {
        switch (width) {
            case 1: return widen_from<std::int8_t>(first, rows, into);
            case 2: return widen_from<std::int16_t>(first, rows, into);
            case 4: return widen_from<std::int32_t>(first, rows, into);
            case 8: return widen_from<std::int64_t>(first, rows, into);
            default: std::fill_n(into, rows, stored_unknown);
        }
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
        const std::int64_t* value;
        const Column* column;

        template <class T>
        [[gnu::always_inline]] void operator()(const char* /*name*/, T& target) {
            if constexpr (std::is_same_v<T, std::string_view>) {
                // The last text is the empty one, for an unknown code.
                target = column->texts[std::min(static_cast<std::size_t>(*value), column->texts.size() - 1)];
            } else if constexpr (std::is_same_v<T, Maybe>) {
                target = *value == stored_unknown ? Maybe{} : Maybe{*value};
            } else if constexpr (std::is_same_v<T, bool>) {
                target = *value > 0;
            } else {
                target = static_cast<T>(*value);
            }
            value += block_rows;
            ++column;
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
        block_.resize(columns_.size() * block_rows);
    }

    std::size_t rows() const { return rows_; }

    Cursor at(std::size_t row) {
        if (row - first_ >= loaded_) load(row);
        return {block_.data() + (row - first_), columns_.data()};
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

    void load(std::size_t row) {
        if (row >= rows_) fail_damaged(file_name_, "has fewer rows than its jobs need");
        first_ = row;
        loaded_ = std::min(block_rows, rows_ - row);
        for (std::size_t i = 0; i < columns_.size(); ++i)
            columns_[i].values.widen(row, loaded_, &block_[i * block_rows]);
    }

    const std::string& file_name_;
    std::vector<Column> columns_;
    std::size_t rows_ = 0;
    std::vector<std::int64_t> block_;  // by column, then row
    std::size_t first_ = 0;
    std::size_t loaded_ = 0;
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
        return &summary_;
    }

    const TelemetryReadings* telemetry() override {
        if (!extras.telemetry_gpus) return nullptr;
        readings_.clear();
        read_rows(telemetry_gpus_, "telemetry_gpus", telemetry_gpu_row_, extras.telemetry_gpus, readings_.gpus,
                  gpu_schema);
        readings_.coverage_ppm = extras.coverage_ppm;
        readings_.memory_bytes = extras.memory_bytes;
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

void SegmentReader::read(const InputPath& input, const Segment& segment, const Tick& tick,
                         const std::function<void(Job&)>& take) {
    std::error_code error;
    if (std::filesystem::status(input.path, error).type() == std::filesystem::file_type::not_found)
        fail_damaged(input.name, "is missing");
    const File file = input.open();
    const auto size = static_cast<std::size_t>(segment.bytes);
    if (file.size() != size) fail_damaged(input.name, "is damaged: its size is not the one in the manifest");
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
        job.offset = row;
        job.stored = &details;
        take(job);
        details.go_past_job();
    }
}

}  // namespace sluice
