#include <gmock/gmock.h>

#include <deque>

#include "store/column_reader.hpp"
#include "store/schema.hpp"
#include "store/segment_reader.hpp"
#include "store/segment_writer.hpp"
#include "store/store.hpp"
#include "support/scratch.hpp"

namespace sluice {
namespace {

constexpr int every_stored_use = ColumnSpec::scanned | ColumnSpec::packed | ColumnSpec::ranged;

struct StoredContext final : JobContext {
    GpuNodes gpu_nodes;
    std::vector<std::string> damaged;

    const Summary* summary_of(const Job& job) override {
        if (job.has_undecoded_summary()) damaged.emplace_back(job.id_text);
        return job.stored->summary();
    }
    const TelemetryReadings* telemetry_of(const Job& job) override { return job.stored->telemetry(); }
    bool slurm_sees_gpus_of(const Job& job) override { return gpu_nodes.could_show_work_of(job); }
};

class Segments : public testing::Test {
protected:
    // Even jobs have a GPU. Job 2 is the only one on its node, and Slurm saw no work of it.
    Job job_numbered(std::int64_t number) {
        Job job;
        job.record_id = static_cast<RecordId>(number);
        job.id.number = number;
        job.id_text = texts_.emplace_back(std::to_string(number));
        job.name = number == 7 ? std::string_view{long_name_} : job.id_text;
        job.user = texts_.emplace_back("user" + std::to_string(number % 50));
        job.partition = number % 2 == 0 ? "gpu" : "cpu";
        job.node_list = number == 2 ? "blind" : "n1";
        job.admin_comment = number == 5 ? "JS1:damaged" : "";
        job.state = {"COMPLETED", Phase::ended};
        job.submit = job.start = 4'000'000'000 + number;
        job.elapsed_s = 1000 + number;
        job.end = *job.start + *job.elapsed_s;
        job.nodes = 1;
        job.cores = 1 + number % 4;
        job.gpus = 1 - number % 2;
        job.memory_bytes = std::int64_t{8} << 30;
        job.accounted.steps = 1;
        job.accounted.cpu_ms = 1000 + 100 * number;
        if (job.gpus > 0) job.accounted.gpu_peak_ppm = number == 2 ? 0 : 500'000;
        return job;
    }

    static std::size_t nodes_of(std::int64_t number) {
        return number % 3 == 0 ? static_cast<std::size_t>(1 + number % 2) : 0;
    }

    void write(std::int64_t count, SegmentSettings settings = {}) {
        const StoreWriter store{scratch_.path("store")};
        SegmentWriter writer{store.folder(), settings};
        for (std::int64_t number = 0; number < count; ++number) {
            const Job job = job_numbered(number);
            Summary summary;
            summary.nodes.assign(nodes_of(number), {job.id_text, 2, 500 * number, 1 << 30, job.memory_bytes});
            TelemetryReadings readings;
            readings.gpus = {{number, 1, 2}};
            readings.cpu = {number, 0, true, false};
            writer.add(job, summary.nodes.empty() ? nullptr : &summary, number % 10 == 4 ? &readings : nullptr);
        }
        segment_ = writer.write({}, true);
        path_ = segment_path(store.folder(), segment_);
    }

    void read(const SegmentContext& context, const std::function<void(BatchSource&)>& take) {
        reader_.read_batches({path_, path_}, segment_, context, take);
    }

    // In every batch.
    bool holds(Col column, const SegmentContext& context) {
        bool is_held = true;
        read(context, [&](BatchSource& source) { is_held &= source.load(column, nullptr, values_.data()); });
        return is_held;
    }

    Scratch scratch_;
    std::deque<std::string> texts_;
    const std::string long_name_ = std::string(100'000, 'x');
    Segment segment_;
    std::string path_;
    SegmentReader reader_;
    StoredContext run_;
    std::array<std::int64_t, most_rows> values_{};
};

TEST_F(Segments, GiveBackEachJobWithItsPlaceAndItsDetailsInAnyOrder) {
    write(9000);
    std::set<RecordId> seen;
    read({run_.gpu_nodes, "lab", RecordId{3} << 32}, [&](BatchSource& source) {
        const std::span<const Job> jobs = source.jobs();
        for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) {
            const std::int64_t number = job->id.number;
            const Job expected = job_numbered(number);
            seen.insert(job->record_id);
            ASSERT_EQ(job->record_id, (RecordId{3} << 32) + expected.record_id);
            ASSERT_EQ(job->name, expected.name);
            ASSERT_EQ(job->end, expected.end);
            ASSERT_EQ(job->cluster, "lab");
            const Summary* summary = job->stored->summary();
            ASSERT_EQ(summary ? summary->nodes.size() : 0, nodes_of(number));
            ASSERT_EQ(summary ? summary->nodes.back().name : job->id_text, expected.id_text);
            const TelemetryReadings* readings = job->stored->telemetry();
            ASSERT_EQ(readings != nullptr, number % 10 == 4);
            ASSERT_EQ(readings ? *readings->gpus.at(0).utilization_ppm : number, number);
            ASSERT_EQ(readings ? readings->cpu->used_ms : number, number);
        }
    });
    EXPECT_EQ(seen.size(), 9000U);
}

TEST_F(Segments, HoldEachColumnAsItsJobsGiveIt) {
    write(5000);
    Dictionary names;
    read({run_.gpu_nodes, "lab"}, [&](BatchSource& source) {
        for (const Col column : columns_for(every_stored_use)) {
            const ColumnSpec& spec = spec_of(column);
            if (!spec.value_of || spec.type == ColumnSpec::Type::text) continue;
            Dictionary* dictionary = spec.is_text() ? &names : nullptr;
            const bool is_loaded = source.load(column, dictionary, values_.data());
            const auto range = source.range_of(column, dictionary);
            ASSERT_TRUE(is_loaded || (range && (spec.use & ColumnSpec::ranged) != 0)) << spec.name;
            for (std::size_t row = 0; row < source.rows(); ++row) {
                const ColumnValue value = spec.value_of({source.jobs()[row], run_});
                const std::int64_t number = dictionary ? names.code_of(value.text) : value.number.value_or(-1);
                ASSERT_TRUE(!is_loaded || values_[row] == number) << spec.name;
                ASSERT_TRUE(!range || (range->least <= number && number <= range->most)) << spec.name;
            }
        }
    });
}

TEST_F(Segments, SortTheirRowsSoThatABatchHasOnePartition) {
    write(5000);
    Dictionary names;
    read({run_.gpu_nodes}, [&](BatchSource& source) { EXPECT_TRUE(source.range_of(col::partition, &names)); });
}

TEST_F(Segments, WithholdMeasuresOfAnotherVersionOrWithOtherEvidence) {
    write(10);
    EXPECT_TRUE(holds(col::used_gib, {run_.gpu_nodes}));
    EXPECT_FALSE(holds(col::used_gib, {.gpu_nodes = run_.gpu_nodes, .has_other_evidence = true}));
    ++segment_.derivation;
    EXPECT_FALSE(holds(col::used_gib, {run_.gpu_nodes}));
    EXPECT_FALSE(holds(col::order_epoch, {run_.gpu_nodes}));
    EXPECT_TRUE(holds(col::cores, {run_.gpu_nodes}));
}

TEST_F(Segments, WithholdCpuMeasuresUnderOtherThreads) {
    write(10, {.threads_per_core = 2});
    ThreadsPerCore threads;
    const SegmentContext context{.gpu_nodes = run_.gpu_nodes, .threads = &threads};
    EXPECT_FALSE(holds(col::cpu_used_ms, context));
    EXPECT_TRUE(holds(col::gpu_used_ms, context));
    threads.of_site = 2;
    EXPECT_TRUE(holds(col::cpu_used_ms, context));
    threads.of_sections = {{"", {"cpu"}, 4}};
    EXPECT_FALSE(holds(col::whole_cores, context));
}

TEST_F(Segments, BelieveAGpuZeroUntilTheSurveyIsCompleteWithoutItsNode) {
    write(10);
    GpuNodes& nodes = run_.gpu_nodes;
    EXPECT_TRUE(holds(col::cpu_used_ms, {nodes}));
    EXPECT_FALSE(nodes.has_believed_too_much());
    EXPECT_TRUE(holds(col::idle_gpus, {nodes}));
    EXPECT_TRUE(nodes.has_believed_too_much());
    nodes.stop_believing();
    EXPECT_FALSE(holds(col::idle_gpus, {nodes}));
    EXPECT_TRUE(holds(col::cpu_used_ms, {nodes}));
    Job working = job_numbered(4);
    working.node_list = "blind";
    nodes.learn_from(working);
    EXPECT_TRUE(holds(col::idle_gpus, {nodes}));
}

TEST_F(Segments, TellOfADamagedSummaryOnce) {
    write(10);
    const std::array<RowIndex, 10> rows{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    read({run_.gpu_nodes}, [&](BatchSource& source) {
        source.note_measured(rows, run_);
        source.note_measured(rows, run_);
    });
    EXPECT_THAT(run_.damaged, testing::ElementsAre("5"));
}

TEST_F(Segments, RefuseAFlippedBitInAnyBlockThatIsRead) {
    write(5000);
    const std::string name = "store/" + segment_.name;
    const std::string whole = scratch_.read(name);
    SegmentFile file;
    file.open({path_, path_}, segment_);
    const auto error_with_flip_at = [&](std::size_t offset, const std::function<void()>& work) {
        std::string flipped = whole;
        flipped.at(offset) ^= 4;
        scratch_.write(name, flipped);
        return error_of(work);
    };
    const std::string damaged = path_ + " is damaged: its checksum is wrong";
    std::vector<std::pair<const char*, std::string>> datasets{
        {summary_nodes_table, "cpu_ms"}, {jobs_table, "job_name_text"}, {gpu_nodes_table, shown_nodes_dataset}};
    for (const Col column : columns_for(every_stored_use))
        datasets.emplace_back(table_of(spec_of(column)), spec_of(column).name);
    for (const auto& [table, column] : datasets) {
        DatasetReader dataset;
        dataset.open(file, table, column);
        ASSERT_FALSE(dataset.is_missing()) << column;
        for (const Block& block : dataset.entry().blocks) {
            EXPECT_THAT(error_with_flip_at(block.offset + block.bytes / 2, [&] { dataset.at(block.end - 1); }),
                        testing::StartsWith(damaged))
                << column;
        }
    }
    EXPECT_THAT(error_with_flip_at(static_cast<std::size_t>(segment_.directory_offset + segment_.directory_bytes - 1),
                                   [&] { holds(col::cores, {run_.gpu_nodes}); }),
                testing::StartsWith(damaged));
}

}  // namespace
}  // namespace sluice
