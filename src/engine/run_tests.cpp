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

}  // namespace

RunTests::RunTests(const RunSpec& spec)
    : in_window{that("it is in the window", meets(spec.selection.window))},
      is_placed{that("it is in the clusters and partitions of -M and -r",
                     is_in_clusters(spec.selection) && is_in_partitions(spec.selection))},
      is_sound{that("its record is neither a runaway nor misplaced", !col::doubt)},
      has_run{that("it ran in the window",
                   is(col::phase, Phase::pending) || Terms{spec.context.counted_from()}.counted_s() > 0)},
      has_user{that("it has a user", col::has_user)},
      filters{filter_tests(spec.selection.filter)} {}

std::vector<const Test*> RunTests::all() const {
    std::vector<const Test*> tests{&in_window, &is_placed};
    for (const Test& filter : filters) tests.push_back(&filter);
    tests.insert(tests.end(), {&is_sound, &has_run, &has_user});
    return tests;
}

}  // namespace sluice
