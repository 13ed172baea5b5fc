// What a host rank does with each batch of jobs: select its rows, and give them to every alert or list them.
#pragma once

#include <memory>
#include <vector>

#include "engine/job_buffer.hpp"
#include "engine/job_rows.hpp"
#include "engine/job_totals.hpp"
#include "engine/run_context.hpp"
#include "engine/run_tests.hpp"
#include "model/explanation.hpp"

namespace sluice {

using SectionSet = std::set<std::uint64_t>;  // by their places in the run

class Analysis {
public:
    // `readings` may be null. With `folded`, the other sections get no jobs.
    Analysis(const RunSpec& spec, const ExternalSummaries& external, JobReader& reader, JobReadings* readings,
             std::optional<SectionSet> folded);

    // One pass over the host's share of the input. With `also`, which then sees each job, a store is read as records.
    void read(const JobReader::Visit& also = {});

    JobRows& rows() { return rows_; }
    std::vector<Explanation>& explanations() { return explanations_; }
    // Those in whose groups an explained job counts.
    SectionSet sections_to_explain() const;
    // Each once and in this order, by alert. `finalists` are sorted.
    std::vector<Groups> take_groups();
    JobTotals take_totals();
    std::vector<Groups> take_details(const std::vector<std::vector<std::string>>& finalists);

private:
    ColumnSet declared_columns() const;
    void add(const Job& job);
    void flush();
    void add(BatchSource& source);
    RowSpan passing(const Test& test, RowSpan rows);
    RowSpan select();
    void note_span();
    void note_places(RowSpan rows);
    void note_names(std::string_view key, Col column, RowSpan rows);
    void note_doubted(RowSpan rows);
    void list(RowSpan rows);
    void feed_alerts(RowSpan selected);
    void explain();

    const RunSpec& spec_;
    std::optional<SectionSet> folded_;
    const ExternalSummaries& external_;
    JobReader& reader_;
    RunContext context_;
    RunTests tests_;
    Expr may_be_explained_;
    std::vector<std::unique_ptr<Alert>> alerts_;
    std::vector<Fold> folds_;
    std::vector<Col> listed_columns_;
    JobBuffer buffer_;
    Batch batch_;
    std::array<RowIndex, most_rows> kept_{};
    UnmeasuredRows unmeasured_;
    std::vector<std::vector<bool>> has_place_;                // by the codes of cluster and partition
    std::map<std::string_view, std::vector<bool>> has_name_;  // by a filter's key, and the codes of its column
    Row row_;
    JobRows rows_;
    std::vector<Explanation> explanations_;
    JobTotals totals_;
};

}  // namespace sluice
