// A store reads only the columns that an alert has declared, so no other may bear on its result.
#include <gtest/gtest.h>

#include <random>

#include "alerts/kind.hpp"
#include "base/error.hpp"
#include "exchange/wire.hpp"
#include "query/fold.hpp"
#include "support/job_batch.hpp"

namespace sluice {
namespace {

class PoisonedJobs final : public ListedJobs {
public:
    PoisonedJobs(std::span<const Job> jobs, const ColumnSet& poisoned) : ListedJobs{jobs}, poisoned_{poisoned} {}

    bool load(Col column, Dictionary* names, std::int64_t* values) override {
        if (poisoned_[column.index]) std::fill_n(values, rows(), names ? names->code_of("poison") : 77'777);
        return poisoned_[column.index];
    }

private:
    ColumnSet poisoned_;
};

std::vector<Job> varied_jobs() {
    std::mt19937 random{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same jobs each time
    const auto one_of = [&]<class T>(std::initializer_list<T> choices) {
        return choices.begin()[random() % choices.size()];
    };
    std::vector<Job> jobs(most_rows);
    std::int64_t number = 0;
    for (Job& job : jobs) {
        job.id.number = ++number;
        job.user = one_of({"ann", "bob"});
        job.node_list = "n1";
        job.state = *parse_state(one_of({"COMPLETED", "COMPLETED", "TIMEOUT", "RUNNING", "PENDING"}));
        job.submit = job.start = 1000 * number;
        job.elapsed_s = one_of({600, 36'000});
        job.time_limit_s = 400'000;
        job.nodes = one_of({1, 1, 4});
        job.cores = one_of({4, 8, 128});
        job.gpus = one_of({0, 1, 4});
        job.memory_bytes = std::int64_t{1} << one_of({32, 40});
        job.accounted.steps = job.accounted.numbered_steps = 1;
        job.accounted.last_step_number = 0;
        job.accounted.cpu_ms = job.accounted.step_cpu_ms = one_of({1, 950}) * *job.elapsed_s;
        job.accounted.memory_bytes = std::int64_t{1} << 30;
        job.accounted.gpu_peak_ppm = one_of({0, 50'000});
    }
    return jobs;
}

std::string result_of(const AlertKind& kind, const ColumnSet& poisoned) {
    const Section section = kind.default_section();
    const AlertContext context{.now = 10'000'000};
    const auto alert = kind.make({section, context});
    const std::vector<Job> jobs = varied_jobs();
    NoSummaries summaries;
    Batch batch{ColumnSet{}.set(), summaries};
    PoisonedJobs source{jobs, poisoned};
    batch.reset(source);
    Fold fold{alert->query()};
    UnmeasuredRows unmeasured;
    fold.add(batch, batch.all_rows(), unmeasured);
    Groups groups = fold.take_groups(batch);
    groups.merge(fold.take_details({"ann", "bob"}));
    return to_bytes(groups) + to_bytes(fold.totals());
}

TEST(DeclaredColumns, NoOtherBearsOnAnAlertsResult) {
    for (const AlertKind& kind : alert_kinds()) {
        const Section section = kind.default_section();
        const AlertContext context;
        const ColumnSet declared = kind.make({section, context})->query().columns();
        const std::string clean = result_of(kind, {});
        EXPECT_EQ(result_of(kind, ~declared), clean) << kind.flag;
        // This one finds nothing in jobs.
        if (kind.flag != "orphaned-gpu-memory") {
            EXPECT_NE(result_of(kind, declared), clean) << kind.flag;
        }
    }
}

TEST(DeclaredColumns, ABatchRefusesAnyOther) {
    const std::vector<Job> jobs(1);
    ListedJobs source{jobs};
    NoSummaries summaries;
    Batch batch{ColumnSet{}.set(col::cores.index), summaries};
    batch.reset(source);
    EXPECT_EQ(batch.value(col::cores, 0), unknown_value);
    EXPECT_THROW(batch.value(col::nodes, 0), Error);
}

}  // namespace
}  // namespace sluice
