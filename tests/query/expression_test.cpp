#include "query/expression.hpp"

#include <gtest/gtest.h>

#include <random>

#include "support/job_batch.hpp"

namespace sluice {
namespace {

// It knows the ranges of its columns, as a store does.
class RangedJobs final : public ListedJobs {
public:
    using ListedJobs::ListedJobs;

    std::optional<ValueRange> range_of(Col column, Dictionary* /*names*/) override {
        NoSummaries context;
        ValueRange range{1000, unknown_value};
        for (const Job& job : jobs()) {
            const std::int64_t value = spec_of(column).value_of({job, context}).number.value_or(unknown_value);
            range = {std::min(range.least, value), std::max(range.most, value)};
        }
        return range;
    }
};

// An expression, and the same as plain arithmetic on one job.
struct Formula {
    Expr expr;
    std::function<double(const Job&)> plain;
};

Formula random_number(std::mt19937& random) {
    const double constant = to_real(random() % 14) / 2 - 1;
    switch (random() % 5) {
        case 0: return {col::cores, [](const Job& job) { return to_real(job.cores.value_or(0)); }};
        case 1: return {col::nodes, [](const Job& job) { return to_real(job.nodes.value_or(0)); }};
        case 2:
            return {col::cores / col::nodes,
                    [](const Job& job) { return ratio(job.cores.value_or(0), job.nodes.value_or(0)); }};
        default: return {constant, [=](const Job&) { return constant; }};
    }
}

Formula random_condition(std::mt19937& random, int depth) {
    const auto choice = random() % (depth == 0 ? 5 : 8);
    const Formula a = choice < 5 ? random_number(random) : random_condition(random, depth - 1);
    const Formula b = choice < 5 ? random_number(random) : random_condition(random, depth - 1);
    const auto of = [&](const Expr& expr, auto holds) {
        return Formula{expr, [=](const Job& job) { return holds(a.plain(job), b.plain(job)) ? 1.0 : 0.0; }};
    };
    switch (choice) {
        case 0: return of(a.expr < b.expr, std::less<>{});
        case 1: return of(a.expr <= b.expr, std::less_equal<>{});
        case 2: return of(a.expr == b.expr, std::equal_to<>{});
        case 3: return of(a.expr != b.expr, std::not_equal_to<>{});
        case 5: return of(a.expr && b.expr, [](double x, double y) { return x != 0 && y != 0; });
        case 6: return of(a.expr || b.expr, [](double x, double y) { return x != 0 || y != 0; });
        default: return of(!a.expr, [](double x, double) { return x == 0; });
    }
}

TEST(Expr, KeepsTheRowsThatPlainArithmeticDoesWhetherOrNotRangesAreKnown) {
    for (unsigned seed = 0; seed < 600; ++seed) {
        std::mt19937 random{seed};
        const Formula condition = random_condition(random, 3);
        std::vector<Job> jobs(70);
        for (Maybe Job::*member : {&Job::cores, &Job::nodes}) {
            const auto least = random() % 5;
            const auto width = 1 + random() % 3;
            for (Job& job : jobs) {
                if (const auto value = least + random() % width; value > 0)
                    job.*member = static_cast<std::int64_t>(value) - 1;
            }
        }
        std::vector<RowIndex> expected;
        for (std::size_t row = 0; row < jobs.size(); ++row) {
            if (condition.plain(jobs[row]) != 0) expected.push_back(static_cast<RowIndex>(row));
        }
        ListedJobs plain{jobs};
        RangedJobs ranged{jobs};
        NoSummaries context;
        Batch batch{ColumnSet{}.set(col::cores.index).set(col::nodes.index), context};
        for (ListedJobs* source : {&plain, static_cast<ListedJobs*>(&ranged)}) {
            batch.reset(*source);
            std::vector<RowIndex> kept(jobs.size());
            kept.resize(condition.expr.keep_rows({batch, batch.all_rows()}, kept.data()));
            ASSERT_EQ(kept, expected) << seed;
        }
    }
}

}  // namespace
}  // namespace sluice
