#include "store/segment_reader.hpp"

#include <utility>

#include "store/stored_jobs.hpp"

namespace sluice {
namespace {

ColumnSet set_of(std::initializer_list<Col> columns) {
    ColumnSet set;
    for (const Col column : columns) set.set(column.index);
    return set;
}

ColumnSet set_of(ColumnSpec::Origin origin) {
    ColumnSet set;
    for (std::size_t index = 0; index < column_count; ++index) set[index] = spec_of({index}).origin == origin;
    return set;
}

// A measure that is in none of the three lists counts as depending on everything.
struct DependentColumns {
    ColumnSet measures = set_of(ColumnSpec::Origin::measure);
    ColumnSet derived = measures | set_of(ColumnSpec::Origin::record);
    ColumnSet of_cpu = set_of({col::cpu_reason, col::cpu_units, col::cpu_used_ms, col::whole_cores, col::idle_nodes});
    ColumnSet of_memory = set_of({col::memory_reason, col::memory_share_source, col::used_gib, col::allocated_gib});
    ColumnSet of_gpu = set_of({col::gpu_source, col::gpu_reason, col::gpu_units, col::gpu_used_ms, col::idle_gpus,
                               col::listed_gpus, col::listed_ppm, col::fullest_gpu_tenths, col::gpu_memory_permille});

    ColumnSet on_threads = measures & ~(of_memory | of_gpu);
    ColumnSet on_gpu_nodes = measures & ~(of_memory | of_cpu);
    ColumnSet on_evidence = measures | set_of({col::is_still_open, col::has_undecoded_summary});
};

}  // namespace

class SegmentReader::Source final : public BatchSource {
public:
    void open(const InputPath& input, const Segment& segment, const SegmentContext& context) {
        stored_.open(input, segment);
        context_ = &context;
        has_format_1_ = segment.has_format_1();
        for (std::vector<std::int64_t>& codes : codes_) codes.clear();
        context.gpu_nodes.add_shown(node_list(shown_nodes_dataset), context.cluster);
        has_checked_gpu_zeros_ = false;
        stale_ = stale_in(segment);
    }

    template <class Take>
    void for_each_batch(Take take) {
        const std::vector<std::size_t>& ends = stored_.file().directory().chunk_ends();
        for (std::size_t chunk = 0, first = 0; chunk < ends.size(); ++chunk) {
            for (; first < ends[chunk]; first += rows_.count) {
                rows_ = {chunk, first, std::min(most_rows, ends[chunk] - first)};
                jobs_ = {};
                is_noted_.reset();
                // Format 1 has no list of nodes.
                if (has_format_1_) {
                    for (const Job& job : jobs()) context_->gpu_nodes.learn_from(job);
                }
                take();
            }
        }
    }

    SegmentFile& file() { return stored_.file(); }
    std::size_t rows() const override { return rows_.count; }
    std::span<const Job> jobs() override { return own_jobs(); }

    std::span<Job> own_jobs() {
        if (!jobs_.empty()) return jobs_;
        jobs_ = stored_.rebuild(rows_);
        for (Job& job : jobs_) {
            job.record_id = context_->first_id + job.offset;
            if (context_->cluster) job.cluster = *context_->cluster;
        }
        return jobs_;
    }

    bool load(Col column, Dictionary* names, std::int64_t* values) override {
        if (!holds(column) || !stored_.numbers(column).has_values()) return false;
        const std::span<std::int64_t> loaded{values, rows_.count};
        stored_.numbers(column).read(rows_.first, loaded);
        if (names) translate(column, *names, loaded);
        return true;
    }

    std::optional<ValueRange> range_of(Col column, Dictionary* names) override {
        if (!holds(column)) return std::nullopt;
        std::optional<ValueRange> range = stored_.numbers(column).range_in(rows_.chunk);
        if (!range || !spec_of(column).is_text()) return range;
        if (!names || !range->is_constant()) return std::nullopt;
        translate(column, *names, {&range->least, 1});
        return ValueRange{range->least, range->least};
    }

    void note_measured(RowSpan rows, JobContext& context) override {
        if (!may_have(col::has_undecoded_summary, 1)) return;
        for (const RowIndex row : rows) {
            if (is_noted_[row]) continue;
            is_noted_.set(row);
            if (stored_.numbers(col::has_undecoded_summary).at(rows_.first + row) > 0) context.summary_of(jobs()[row]);
        }
    }

private:
    std::string_view node_list(const char* dataset) {
        nodes_.open(stored_.file(), gpu_nodes_table, dataset);
        const std::size_t size = nodes_.entry().shape.count;
        return size == 0 ? std::string_view{} : nodes_.bytes(0, size);
    }

    ColumnSet stale_in(const Segment& segment) const {
        if (has_format_1_) return ~ColumnSet{};
        if (segment.derivation != derivation_version) return dependents_.derived;
        if (context_->has_other_evidence) return dependents_.on_evidence;
        const bool has_same_threads =
            context_->threads ? context_->threads->is_always(segment.threads_per_core) : !segment.threads_per_core;
        return has_same_threads ? ColumnSet{} : dependents_.on_threads;
    }

    bool may_have(Col column, std::int64_t value) {
        const auto range = stored_.numbers(column).range_in(rows_.chunk);
        return !range || (range->least <= value && value <= range->most);
    }

    // The ingest took each GPU utilization of 0 from Slurm as measured. The stored GPU measures can be used for as long
    // as this run trusts Slurm's zeros on the same nodes.
    bool trusts_stored_gpu_zeros() {
        if (!may_have(col::steps_gpu_peak_ppm, 0)) return true;
        if (const auto gpus = stored_.numbers(col::gpus).range_in(rows_.chunk); gpus && gpus->most <= 0) return true;
        if (!std::exchange(has_checked_gpu_zeros_, true))
            are_gpu_zeros_trusted_ = context_->gpu_nodes.believe(node_list(believed_nodes_dataset), context_->cluster);
        return are_gpu_zeros_trusted_;
    }

    // Where a record lacks its GPUs or memory, the stored column has the figure of the summary that the ingest saw.
    bool needs_other_summary(Col recorded) {
        return may_have(recorded, unknown_value) &&
               (context_->has_other_evidence || may_have(col::has_undecoded_summary, 1));
    }

    bool holds(Col column) {
        if (stale_[column.index] || stored_.numbers(column).is_missing()) return false;
        if (column.index == col::gpus.index) return !needs_other_summary(col::recorded_gpus);
        if (column.index == col::memory_bytes.index) return !needs_other_summary(col::recorded_memory_bytes);
        return !dependents_.on_gpu_nodes[column.index] || trusts_stored_gpu_zeros();
    }

    // From the segment's codes to those of `names`, which gets only the names that are met.
    void translate(Col column, Dictionary& names, std::span<std::int64_t> values) {
        if (column.index == col::cluster.index && context_->cluster)
            return std::fill(values.begin(), values.end(), names.code_of(*context_->cluster));
        std::vector<std::int64_t>& codes = codes_[column.index];
        if (std::exchange(dictionaries_[column.index], &names) != &names) codes.clear();
        for (std::int64_t& value : values) {
            const auto own = static_cast<std::size_t>(value);
            if (own >= codes.size() || codes[own] == unknown_value) [[unlikely]]
                learn_code(column, names, own);
            value = codes[own];
        }
    }

    void learn_code(Col column, Dictionary& names, std::size_t own) {
        if (own >= file().directory().chunk_ends().back()) fail_damaged(file().name(), "has an impossible column");
        std::vector<std::int64_t>& codes = codes_[column.index];
        if (own >= codes.size()) codes.resize(2 * own + 1, unknown_value);
        codes[own] = names.code_of(stored_.texts(column)[static_cast<std::int64_t>(own)]);
    }

    const DependentColumns dependents_;
    StoredJobs stored_;
    DatasetReader nodes_;
    const SegmentContext* context_ = nullptr;
    bool has_format_1_ = false;
    ColumnSet stale_;
    bool has_checked_gpu_zeros_ = false;
    bool are_gpu_zeros_trusted_ = false;
    std::array<std::vector<std::int64_t>, column_count> codes_;
    std::array<const Dictionary*, column_count> dictionaries_{};  // whose codes those are

    RowRange rows_;
    std::span<Job> jobs_;  // empty until they are asked for
    std::bitset<most_rows> is_noted_;
};

SegmentReader::SegmentReader() = default;
SegmentReader::~SegmentReader() = default;

SegmentReader::Source& SegmentReader::open(const InputPath& input, const Segment& segment,
                                           const SegmentContext& context) {
    if (!source_) source_ = std::make_unique<Source>();
    source_->open(input, segment, context);
    return *source_;
}

void SegmentReader::read_batches(const InputPath& input, const Segment& segment, const SegmentContext& context,
                                 const std::function<void(BatchSource&)>& take) {
    Source& source = open(input, segment, context);
    source.for_each_batch([&] { take(source); });
}

void SegmentReader::read_jobs(const InputPath& input, const Segment& segment, const SegmentContext& context,
                              const std::function<void(std::span<Job>)>& take) {
    Source& source = open(input, segment, context);
    source.for_each_batch([&] { take(source.own_jobs()); });
}

void SegmentReader::survey(const InputPath& input, const Segment& segment, const SegmentContext& context) {
    open(input, segment, context).for_each_batch([] {});
}

void SegmentReader::verify(const InputPath& input, const Segment& segment) {
    GpuNodes unused;
    const SegmentContext context{unused};
    Source& source = open(input, segment, context);
    source.file().check_whole_file(segment);
    source.for_each_batch([&] {
        for (const Job& job : source.jobs()) {
            job.stored->summary();
            job.stored->telemetry();
        }
    });
}

}  // namespace sluice
