// What is to be found out about jobs, as a list of steps: tests that narrow the rows, and sums and lists over the rows
// that have passed so far, for each group. It is only a declaration. A Fold runs it.
#pragma once

#include <variant>

#include "query/groups.hpp"
#include "query/spread.hpp"
#include "query/test.hpp"

namespace sluice {

// What goes into a kept job besides its own columns.
struct KeptFigures {
    Expr score = 0;
    std::vector<Expr> figures = {};
    std::function<std::vector<std::string>(const MeasuredJob&)> texts = {};
};

// The kinds of step.
namespace step {

struct Where {
    Test test;
};
struct CountUnmeasured {
    Expr reason;
    bool leaves_out;
};
struct CountScope {};
struct CountsInGroup {
    std::function<std::string(const Job&)> key_of;
};
struct BeginBranch {
    std::size_t end = 0;  // the step after its last
};
struct SpreadRows {
    std::shared_ptr<Spread> spread;
    std::vector<Col> key;
};
struct AddToSum {
    Sum sum;
    Expr amount;
    std::vector<Col> factors;
};
struct AddToNames {
    NameSet names;
    Col column;
};
struct AddToTop {
    Top top;
    KeptFigures kept;
};
struct AddToSamples {
    Samples samples;
    Expr value;
};
struct AddToList {
    JobList list;
    KeptFigures kept;
};

}  // namespace step

using QueryStep = std::variant<step::Where, step::CountUnmeasured, step::CountScope, step::CountsInGroup,
                               step::BeginBranch, step::SpreadRows, step::AddToSum, step::AddToNames, step::AddToTop,
                               step::AddToSamples, step::AddToList>;

class Query {
public:
    struct Options {
        std::vector<Col> key = {col::user};  // of up to `most_key_columns` columns of names
        Expr counted_s = col::elapsed_s;     // for kept jobs
        bool is_for_mail = false;  // kept jobs then get a suggested request, and the scope's users are counted
        bool trusts_multi_gpu_peaks = false;
        bool keeps_running_jobs = false;  // which then get what is needed to cancel them
    };
    static constexpr std::size_t most_key_columns = 4;

    explicit Query(Options options) : options_{std::move(options)} {}

    void where(Test test);

    // `reason` gives an Unmeasured for each row. The first leaves out the rows that have one, and both count them.
    void needs(const Expr& reason) { steps_.emplace_back(step::CountUnmeasured{reason, true}); }
    void count_unmeasured(const Expr& reason) { steps_.emplace_back(step::CountUnmeasured{reason, false}); }

    // The rows so far are those that the query is about.
    void count_scope() { steps_.emplace_back(step::CountScope{}); }

    // For `explain`: a job that gets here has passed its own tests, and those of its group now decide. `key_of` is for
    // an alert that judges something other than the query's groups.
    void counts_in_group(std::function<std::string(const Job&)> key_of = {}) {
        steps_.emplace_back(step::CountsInGroup{std::move(key_of)});
    }

    // The tests that `declare` adds hold only for the sums that it adds, and `explain` does not show them.
    void branch(const std::function<void()>& declare);

    // From here to the branch's end, a row counts once for each of its parts, under `key` and the part's own name.
    // Only sums and samples may follow.
    void spread(std::shared_ptr<Spread> by, std::vector<Col> key) {
        steps_.emplace_back(step::SpreadRows{std::move(by), std::move(key)});
    }

    // `amount` is cut to a whole number for each row.
    Sum sum(const Expr& amount);
    NameSet names(Col column);
    Top top(std::size_t size, KeptFigures kept);
    Samples samples(const Expr& value);
    JobList list(KeptFigures kept);

    const Options& options() const { return options_; }
    const std::vector<QueryStep>& steps() const { return steps_; }
    // Without groups, but with every slot.
    const Groups& shape() const { return shape_; }

    // All that running it can read.
    ColumnSet columns() const;

    // Runs the tests on one row.
    void trace(Batch& batch, RowIndex row, Trace& into) const;

private:
    Options options_;
    std::vector<QueryStep> steps_;
    Groups shape_;
};

// For std::visit.
template <class... Visitors>
struct Overloaded : Visitors... {
    using Visitors::operator()...;
};
template <class... Visitors>
Overloaded(Visitors...) -> Overloaded<Visitors...>;

}  // namespace sluice
