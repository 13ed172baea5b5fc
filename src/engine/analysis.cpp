#include "engine/analysis.hpp"

#include <fmt/format.h>

#include "query/filter_tests.hpp"

namespace sluice {
namespace {

std::vector<std::unique_ptr<Alert>> make_alerts(const RunSpec& spec) {
    std::vector<std::unique_ptr<Alert>> alerts;
    alerts.reserve(spec.alerts.size());
    for (const AlertSection& section : spec.alerts) alerts.push_back(section.make(spec.context));
    return alerts;
}

std::vector<Col> columns_to_list(const RunSpec& spec) {
    if (reviews(spec.task)) return columns_to_review();
    std::vector<Col> columns = columns_for(ColumnSpec::listed);
    if (spec.lists_jobs()) {
        columns.push_back(col::cpu_reason);
    } else {
        std::erase_if(columns, [](Col column) { return spec_of(column).origin == ColumnSpec::Origin::measure; });
        columns.insert(columns.end(), {col::alloc_tres, col::admin_comment});
    }
    return columns;
}

// Of the values that are known.
std::optional<ValueRange> known_range(Batch& batch, Col column) {
    if (const auto range = batch.range_of(column); range && range->least != unknown_value) return range;
    ValueRange range{std::numeric_limits<std::int64_t>::max(), unknown_value};
    for (const std::int64_t value : std::span{batch.values(column, batch.all_rows()), batch.size()}) {
        if (value != unknown_value) range = {std::min(range.least, value), std::max(range.most, value)};
    }
    return range.most == unknown_value ? std::nullopt : std::optional{range};
}

}  // namespace

Analysis::Analysis(const RunSpec& spec, const ExternalSummaries& external, JobReader& reader, JobReadings* readings,
                   std::optional<SectionSet> folded)
    : spec_{spec},
      folded_{std::move(folded)},
      external_{external},
      reader_{reader},
      context_{spec, external, reader, readings},
      tests_{spec},
      may_be_explained_{has_id_in(spec.explained_ids)},
      alerts_{make_alerts(spec)},
      listed_columns_{columns_to_list(spec)},
      batch_{declared_columns(), context_},
      rows_{spec.sorting} {
    folds_.reserve(alerts_.size());
    for (const auto& alert : alerts_) folds_.emplace_back(alert->query());
    // All new names get their codes first, since one of them may itself be renamed.
    Dictionary& partitions = batch_.names(col::partition);
    std::map<std::string_view, std::int64_t> codes;
    for (const auto& [old_name, name] : spec.selection.partition_renamings) codes[old_name] = partitions.code_of(name);
    for (const auto& [old_name, code] : codes) partitions.rename(old_name, code);
}

ColumnSet Analysis::declared_columns() const {
    ColumnSet columns;
    for (const Col column : {col::first_epoch, col::last_epoch, col::cluster, col::partition, col::job_kind})
        columns.set(column.index);
    for (const Test* test : tests_.all()) test->condition.add_columns_to(columns);
    may_be_explained_.add_columns_to(columns);
    tests_.is_related.condition.add_columns_to(columns);
    for (const auto& alert : alerts_) columns |= alert->query().columns();
    return columns;
}

void Analysis::read(const JobReader::Visit& also) {
    JobReader::Hooks hooks{.before_text_goes = [this] { flush(); }};
    hooks.threads = &spec_.context.threads;
    hooks.has_other_evidence = context_.has_other_evidence();
    if (!also && external_.stored.empty()) {
        hooks.take_batch = [this](BatchSource& source) {
            flush();
            add(source);
        };
    }
    reader_.hooks = std::move(hooks);
    reader_.read([&](Job& job, RecordId record_id) {
        if (also) also(job, record_id);
        add(job);
    });
    flush();
    reader_.hooks = {};
}

inline void Analysis::add(const Job& job) {
    Job& own = buffer_.add(job);
    if (const StoredSummary* stored = external_.stored_for(own)) own.admin_comment = stored->text;
    if (buffer_.is_full()) flush();
}

void Analysis::flush() {
    if (buffer_.rows() > 0) add(buffer_);
    buffer_.clear();
}

void Analysis::add(BatchSource& source) {
    batch_.reset(source);
    context_.start_batch();
    const RowSpan selected = select();
    if (spec_.gathers_rows()) list(selected);
    if (!spec_.lists_jobs()) feed_alerts(selected);
    if (spec_.task == Task::explain) explain();
}

// The result lasts until the next call.
RowSpan Analysis::passing(const Test& test, RowSpan rows) {
    return {kept_.data(), test.condition.keep_rows({batch_, rows}, kept_.data())};
}

RowSpan Analysis::select() {
    // Enough to explain an empty result.
    constexpr std::int64_t most_jobs_for_places = 10'000;
    note_span();
    RowSpan rows = passing(tests_.in_window, batch_.all_rows());
    if (totals_.selected == 0 && totals_.in_window < most_jobs_for_places) note_places(rows);
    totals_.in_window += std::ssize(rows);
    if (!spec_.selection.clusters.empty()) note_names("cluster", col::cluster, rows);
    if (!spec_.selection.partitions.empty()) note_names("partition", col::partition, rows);
    rows = passing(tests_.is_placed, rows);
    totals_.placed += std::ssize(rows);
    for (const FilterKey& key : filter_keys()) {
        if (key.column && !(spec_.selection.filter.*key.values).empty()) note_names(key.key, *key.column, rows);
    }
    for (const Test& filter : tests_.filters) rows = passing(filter, rows);
    if (tests_.is_sound.condition.bounds(batch_).least != 1) note_doubted(rows);
    if (!spec_.lists_jobs()) rows = passing(tests_.is_sound, rows);
    totals_.selected += std::ssize(rows);
    return rows;
}

void Analysis::note_span() {
    totals_.jobs += static_cast<std::int64_t>(batch_.size());
    if (const auto range = known_range(batch_, col::first_epoch)) keep_min(totals_.earliest, range->least);
    if (const auto range = known_range(batch_, col::last_epoch)) keep_max(totals_.latest, range->most);
}

void Analysis::note_places(RowSpan rows) {
    if (rows.empty()) return;
    const auto is_constant = [&](Col column) {
        const auto range = batch_.range_of(column);
        return range && range->is_constant();
    };
    if (is_constant(col::cluster) && is_constant(col::partition)) rows = rows.first(1);
    const std::int64_t* clusters = batch_.values(col::cluster, rows);
    const std::int64_t* partitions = batch_.values(col::partition, rows);
    has_place_.resize(batch_.names(col::cluster).size());
    for (const RowIndex row : rows) {
        std::vector<bool>& has_partition = has_place_[static_cast<std::size_t>(clusters[row])];
        const auto partition = static_cast<std::size_t>(partitions[row]);
        if (partition >= has_partition.size()) has_partition.resize(partition + 1);
        if (has_partition[partition]) continue;
        has_partition[partition] = true;
        totals_.places.insert(fmt::format("{}/{}", batch_.name(col::cluster, row), batch_.name(col::partition, row)));
    }
}

void Analysis::note_names(std::string_view key, Col column, RowSpan rows) {
    if (rows.empty()) return;
    const std::int64_t* codes = batch_.values(column, rows);
    std::vector<bool>& has_name = has_name_[key];
    has_name.resize(batch_.names(column).size());
    for (const RowIndex row : rows) {
        if (has_name[static_cast<std::size_t>(codes[row])]) continue;
        has_name[static_cast<std::size_t>(codes[row])] = true;
        totals_.filtered_names[std::string{key}].insert(batch_.names(column)[codes[row]]);
    }
}

void Analysis::note_doubted(RowSpan rows) {
    const std::int64_t* doubts = batch_.values(col::doubt, rows);
    for (const RowIndex row : rows) {
        if (doubts[row] == 0) continue;
        const Job& job = batch_.job(row);
        const UnmeasuredText& text = text_of(job.doubt());
        totals_.doubted.add(reader_.file_of(job.record_id), job.offset,
                            fmt::format("reports leave out job {}, as {}; {}", job.id_text, text.cause, text.remedy));
    }
}

void Analysis::list(RowSpan rows) {
    for (const RowIndex row : rows) {
        const Job& job = batch_.job(row);
        const MeasuredJob& measured = batch_.measured(row);
        row_.assign(measured, listed_columns_);
        row_.replace_text(col::partition, batch_.name(col::partition, row));
        if (reviews(spec_.task)) {
            const JobDetails details = JobDetails::of(measured, row_, spec_.context.trust_multi_gpu_peaks);
            rows_.add(job, row_, &details);
        } else {
            rows_.add(job, row_);
        }
        const Unmeasured reason = row_.reason(col::unmeasured_reason);
        if (reason != Unmeasured::none && job.state.phase == Phase::ended) totals_.unmeasured.add(reason);
    }
}

void Analysis::feed_alerts(RowSpan selected) {
    const RowSpan have_run = passing(tests_.has_run, selected);
    const RowSpan rows = passing(tests_.has_user, have_run);
    totals_.nameless += std::ssize(have_run) - std::ssize(rows);
    if (rows.empty()) return;
    note_places(rows);
    unmeasured_.is_counted.reset();
    for (std::size_t i = 0; i < folds_.size(); ++i) {
        if (!folded_ || folded_->contains(i)) folds_[i].add(batch_, rows, unmeasured_);
    }
    if (!spec_.context.needs_letters || spec_.context.is_study) return;
    for (const RowIndex row : passing(tests_.is_related, rows))
        totals_.related_attempts.add(batch_.measured(row), spec_.context.trust_multi_gpu_peaks);
}

void Analysis::explain() {
    const std::size_t count = may_be_explained_.keep_rows({batch_, batch_.all_rows()}, kept_.data());
    for (const RowIndex row : std::span{kept_}.first(count)) {
        const Job& job = batch_.job(row);
        if (!spec_.selection.in_clusters(job)) continue;
        Explanation& explanation =
            explanations_.emplace_back(Explanation::of(batch_.measured(row), spec_.context.trust_multi_gpu_peaks));
        explanation.row.replace_text(col::partition, batch_.name(col::partition, row));
        Trace common;
        const std::vector<const Test*> tests = tests_.all();
        const bool has_passed =
            std::all_of(tests.begin(), tests.end(), [&](const Test* test) { return test->trace(batch_, row, common); });
        for (const auto& alert : alerts_) {
            Trace& trace = explanation.verdicts.emplace_back(Verdict{common}).of_job;
            if (has_passed) alert->query().trace(batch_, row, trace);
        }
    }
}

SectionSet Analysis::sections_to_explain() const {
    SectionSet sections;
    for (const Explanation& explanation : explanations_) {
        for (std::size_t i = 0; i < explanation.verdicts.size(); ++i) {
            if (explanation.verdicts[i].of_job.group) sections.insert(i);
        }
    }
    return sections;
}

std::vector<Groups> Analysis::take_groups() {
    std::vector<Groups> groups;
    groups.reserve(folds_.size());
    for (Fold& fold : folds_) groups.push_back(fold.take_groups(batch_));
    return groups;
}

JobTotals Analysis::take_totals() {
    for (Fold& fold : folds_) totals_.sections.push_back(std::move(fold.totals()));
    totals_.unmeasured.merge(unmeasured_.counts);
    totals_.damaged_summaries = std::move(context_.damaged_summaries);
    return std::move(totals_);
}

std::vector<Groups> Analysis::take_details(const std::vector<std::vector<std::string>>& finalists) {
    std::vector<Groups> details;
    details.reserve(folds_.size());
    for (std::size_t i = 0; i < folds_.size(); ++i) details.push_back(folds_[i].take_details(finalists.at(i)));
    return details;
}

}  // namespace sluice
