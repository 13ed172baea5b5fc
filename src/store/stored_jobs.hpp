// A segment's columns, and its jobs rebuilt from them a batch at a time. Nothing is read before it is asked for.
#pragma once

#include <array>
#include <vector>

#include "store/column_reader.hpp"
#include "store/schema.hpp"

namespace sluice {

// At most `most_rows` rows, all of one chunk.
struct RowRange {
    std::size_t chunk = 0;
    std::size_t first = 0;
    std::size_t count = 0;
};

class StoredJobs {
public:
    StoredJobs() = default;
    StoredJobs(const StoredJobs&) = delete;
    StoredJobs& operator=(const StoredJobs&) = delete;
    ~StoredJobs() = default;

    void open(const InputPath& input, const Segment& segment);
    SegmentFile& file() { return file_; }

    DatasetReader& numbers(Col column) {
        if (!has_numbers_[column.index]) open_numbers(column);
        return numbers_[column.index];
    }
    TextReader& texts(Col column);

    // Each has `stored` set, and its `offset` is its place in the input's order. They last until the next call.
    std::span<Job> rebuild(RowRange rows);

private:
    class RowUse final : public StoredUse {
    public:
        RowUse(StoredJobs& owner, std::size_t row) : owner_{owner}, row_{row} {}
        const Summary* summary() override { return owner_.summary_of(row_); }
        const TelemetryReadings* telemetry() override { return owner_.telemetry_of(row_); }

    private:
        StoredJobs& owner_;
        std::size_t row_;
    };

    // One of the tables beside the jobs.
    struct DetailTable {
        const char* name;
        Col counts;                            // how many of its rows each job has
        std::vector<std::size_t> firsts = {};  // by job; empty until the table is opened
        std::vector<std::pair<DatasetReader, TextReader>> columns = {};
    };

    void open_numbers(Col column);
    template <class Item, class Member>
    void restore_column(Col column, std::span<Item> items, Member member_of);
    void restore_order(std::span<Job> jobs);
    const RowExtras& extras_of(std::size_t row);
    template <class Columns>
    void open_details(DetailTable& table);
    template <class Columns>
    void read_details(DetailTable& table, std::size_t row, Maybe count, std::vector<typename Columns::Item>& items);
    const Summary* summary_of(std::size_t row);
    const TelemetryReadings* telemetry_of(std::size_t row);

    SegmentFile file_;
    Maybe format_1_last_time_;
    std::array<DatasetReader, column_count> numbers_;
    std::array<TextReader, column_count> texts_;
    ColumnSet has_numbers_;
    ColumnSet has_texts_;
    DatasetReader input_rows_;
    DetailTable summary_nodes_{summary_nodes_table, col::summary_nodes};
    DetailTable summary_gpus_{summary_gpus_table, col::summary_gpus};
    DetailTable telemetry_gpus_{telemetry_gpus_table, col::telemetry_gpus};

    RowRange rows_;
    std::array<std::int64_t, most_rows> values_{};
    std::vector<Job> jobs_;
    std::vector<RowUse> uses_;
    std::vector<RowExtras> extras_;
    bool has_extras_ = false;
    Summary summary_;
    TelemetryReadings readings_;
};

}  // namespace sluice
