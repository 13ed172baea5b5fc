#include "engine/run_tests.hpp"
#include "query/filter_tests.hpp"

namespace sluice {
namespace {

Expr meets(const std::optional<Window>& window) {
    if (!window) return 1;
    return is_known(col::since_epoch) && col::since_epoch < to_real(window->end) &&
           col::until_epoch >= to_real(window->start);
}

Expr is_in_clusters(const Selection& selection) {
    return selection.clusters.empty() ? 1 : is_in(col::cluster, {selection.clusters.begin(), selection.clusters.end()});
}

Expr is_in_partitions(const Selection& selection) {
    if (selection.partitions.empty()) return 1;
    // The column has the names after renaming, and -r those before.
    if (!selection.partition_renamings.empty())
        return of_record([&selection](const MeasuredJob& job) { return selection.in_partitions(job.record()); });
    return matches(col::partition, [&selection](std::string_view names) { return selection.lists_one_of(names); });
}

Test run_test(std::string subject, std::string otherwise, const Expr& condition) {
    return bounding(Reach::run, that(std::move(subject), std::move(otherwise), condition));
}

}  // namespace

RunTests::RunTests(const RunSpec& spec)
    : in_window{run_test("it is in the window", "it is outside the window; see -d and -S",
                         meets(spec.selection.window))},
      is_placed{run_test("it is in the clusters and partitions of -M and -r", "-M or -r leaves it out",
                         is_in_clusters(spec.selection) && is_in_partitions(spec.selection))},
      is_sound{run_test("its record is neither a runaway nor misplaced", "its record is a runaway or misplaced",
                        !col::doubt)},
      has_run{run_test("it ran in the window", "it did not run in the window",
                       is(col::phase, Phase::pending) || Terms{spec.context.counted_from()}.counted_s() > 0)},
      has_user{run_test("it has a user", "its record names no user", col::has_user)},
      filters{filter_tests(spec.selection.filter)},
      is_related{that("it bears on the request for another attempt or task",
                      is(col::job_kind, JobId::Kind::array_task) || was_interrupted())} {}

std::vector<const Test*> RunTests::all() const {
    std::vector<const Test*> tests{&in_window, &is_placed};
    for (const Test& filter : filters) tests.push_back(&filter);
    tests.insert(tests.end(), {&is_sound, &has_run, &has_user});
    return tests;
}

}  // namespace sluice
