#include "store/stored_jobs.hpp"

namespace sluice {

void StoredJobs::open(const InputPath& input, const Segment& segment) {
    file_.open(input, segment);
    format_1_last_time_ = segment.has_format_1() ? segment.reach.most : Maybe{};
    has_numbers_.reset();
    has_texts_.reset();
    input_rows_.open(file_, jobs_table, input_row_column);
    for (DetailTable* table : {&summary_nodes_, &summary_gpus_, &telemetry_gpus_}) table->firsts.clear();
}

void StoredJobs::open_numbers(Col column) {
    numbers_[column.index].open(file_, table_of(spec_of(column)), spec_of(column).name);
    has_numbers_.set(column.index);
}

TextReader& StoredJobs::texts(Col column) {
    if (!has_texts_[column.index]) texts_[column.index].open(file_, table_of(spec_of(column)), spec_of(column).name);
    has_texts_.set(column.index);
    return texts_[column.index];
}

template <class Item, class Member>
void StoredJobs::restore_column(Col column, std::span<Item> items, Member member_of) {
    DatasetReader& reader = numbers(column);
    const std::span<std::int64_t> values{values_.data(), items.size()};
    if (const auto range = reader.range_in(rows_.chunk); range && range->is_constant()) {
        std::fill(values.begin(), values.end(), range->least);
    } else {
        reader.read(rows_.first, values);
    }
    if constexpr (std::is_same_v<decltype(member_of(items[0])), std::string_view&>) {
        TextReader& text = texts(column);
        for (std::size_t row = 0; row < items.size(); ++row) member_of(items[row]) = text[values[row]];
    } else {
        for (std::size_t row = 0; row < items.size(); ++row) restore(member_of(items[row]), values[row]);
    }
}

void StoredJobs::restore_order(std::span<Job> jobs) {
    input_rows_.read(rows_.first, {values_.data(), jobs.size()});
    for (std::size_t row = 0; row < jobs.size(); ++row) {
        jobs[row].offset = input_rows_.is_missing() ? rows_.first + row : static_cast<std::uint64_t>(values_[row]);
        if (jobs[row].offset >= file_.directory().chunk_ends().back())
            fail_damaged(file_.name(), "has an impossible column");
    }
}

#define RECORD(...)
#define MEASURE(...)

std::span<Job> StoredJobs::rebuild(RowRange rows) {
    rows_ = rows;
    has_extras_ = false;
    if (jobs_.empty()) {
        jobs_.resize(most_rows);
        for (std::size_t row = 0; row < most_rows; ++row) uses_.emplace_back(*this, row);
    }
    const std::span<Job> jobs{jobs_.data(), rows.count};
#define FIELD(id, name, type, use, member, help) \
    restore_column(                              \
        col::id, jobs, [](Job & job) -> auto& { return (member); });
#define EXTRA(...)
#include "model/columns.inc"
#undef FIELD
#undef EXTRA
    restore_order(jobs);
    for (std::size_t row = 0; row < jobs.size(); ++row) {
        Job& job = jobs[row];
        // Format 1 may not say when a pending job was last seen, so the latest time in its segment stands in.
        if (job.waits() && !job.seen_until) job.seen_until = format_1_last_time_;
        job.stored = &uses_[row];
        job.text_lasts = true;
    }
    return jobs;
}

const RowExtras& StoredJobs::extras_of(std::size_t row) {
    if (has_extras_) return extras_[row];
    extras_.resize(most_rows);
    const std::span<RowExtras> all{extras_.data(), rows_.count};
#define FIELD(...)
#define EXTRA(id, name, type, use, member, help) \
    restore_column(                              \
        col::id, all, [](RowExtras & extras) -> auto& { return (member); });
#include "model/columns.inc"
#undef FIELD
#undef EXTRA
    has_extras_ = true;
    return extras_[row];
}

#undef RECORD
#undef MEASURE

template <class Columns>
void StoredJobs::open_details(DetailTable& table) {
    const std::size_t jobs = file_.directory().chunk_ends().back();
    table.firsts.resize(jobs);
    for (std::size_t job = 0, first = 0; job < jobs; ++job) {
        if (job % most_rows == 0) numbers(table.counts).read(job, {values_.data(), std::min(most_rows, jobs - job)});
        table.firsts[job] = first;
        first += static_cast<std::size_t>(std::clamp<std::int64_t>(values_[job % most_rows], 0, max_count));
    }
    std::size_t place = 0;
    const typename Columns::Item blank{};
    Columns::each(blank, [&](const char* name, const auto& /*member*/) {
        if (table.columns.size() == place) table.columns.emplace_back();
        table.columns[place].first.open(file_, table.name, name);
        table.columns[place++].second.open(file_, table.name, name);
    });
}

template <class Columns>
void StoredJobs::read_details(DetailTable& table, std::size_t row, Maybe count,
                              std::vector<typename Columns::Item>& items) {
    items.clear();
    if (count <= 0) return;
    if (table.firsts.empty()) open_details<Columns>(table);
    const std::size_t first = table.firsts[rows_.first + row];
    const std::size_t end = first + static_cast<std::size_t>(*count);
    if (end > table.columns.front().first.entry().shape.count)
        fail_damaged(file_.name(), "has fewer rows than its jobs need");
    for (std::size_t item = first; item < end; ++item) {
        auto column = table.columns.begin();
        Columns::each(items.emplace_back(), [&]<class T>(const char* /*name*/, T& member) {
            if constexpr (std::is_same_v<T, std::string_view>) {
                member = column->second[column->first.at(item)];
            } else {
                restore(member, column->first.at(item));
            }
            ++column;
        });
    }
}

const Summary* StoredJobs::summary_of(std::size_t row) {
    const RowExtras& extras = extras_of(row);
    if (!extras.summary_nodes) return nullptr;
    read_details<NodeColumns>(summary_nodes_, row, extras.summary_nodes, summary_.nodes);
    read_details<GpuColumns>(summary_gpus_, row, extras.summary_gpus, summary_.gpus);
    summary_.span_s = extras.summary_span_s;
    return &summary_;
}

const TelemetryReadings* StoredJobs::telemetry_of(std::size_t row) {
    if (const auto range = numbers(col::telemetry_gpus).range_in(rows_.chunk); range && range->most < 0) return nullptr;
    const RowExtras& extras = extras_of(row);
    if (!extras.telemetry_gpus) return nullptr;
    readings_ = extras.telemetry;
    readings_.sums = extras.telemetry_sums;
    read_details<GpuColumns>(telemetry_gpus_, row, extras.telemetry_gpus, readings_.gpus);
    if (extras.cpu_ms) readings_.cpu.emplace(extras.cpu).used_ms = *extras.cpu_ms;
    return &readings_;
}

}  // namespace sluice
