#include "query/query.hpp"

#include "query/keep_job.hpp"

namespace sluice {
namespace {

template <class Slots>
std::size_t add_slot(Slots& slots) {
    slots.emplace_back();
    return slots.size() - 1;
}

TracedCheck unmeasured_check(double reason) {
    const UnmeasuredText& text = text_of(reason_numbered(static_cast<std::int64_t>(reason)));
    return {.subject = "it has the measure that the alert needs",
            .otherwise = "it is unmeasured, because " + std::string{text.cause}};
}

}  // namespace

void Query::where(Test test) {
    if (test.applies()) steps_.emplace_back(step::Where{std::move(test)});
}

void Query::branch(const std::function<void()>& declare) {
    const std::size_t begin = steps_.size();
    steps_.emplace_back(step::BeginBranch{});
    declare();
    std::get<step::BeginBranch>(steps_[begin]).end = steps_.size();
}

Sum Query::sum(const Expr& amount) {
    const Sum handle{add_slot(shape_.sums)};
    steps_.emplace_back(step::AddToSum{handle, amount, amount.factors()});
    return handle;
}

NameSet Query::names(Col column) {
    const NameSet handle{add_slot(shape_.names)};
    steps_.emplace_back(step::AddToNames{handle, column});
    return handle;
}

Top Query::top(std::size_t size, KeptFigures kept) {
    const Top handle{add_slot(shape_.tops)};
    shape_.top_sizes.push_back(size);
    if (size > 0) steps_.emplace_back(step::AddToTop{handle, std::move(kept)});
    return handle;
}

Samples Query::samples(const Expr& value) {
    const Samples handle{add_slot(shape_.samples)};
    steps_.emplace_back(step::AddToSamples{handle, value});
    return handle;
}

JobList Query::list(KeptFigures kept) {
    const JobList handle{add_slot(shape_.lists)};
    steps_.emplace_back(step::AddToList{handle, std::move(kept)});
    return handle;
}

ColumnSet Query::columns() const {
    ColumnSet all;
    const auto add = [&](std::span<const Col> columns) {
        for (const Col column : columns) all.set(column.index);
    };
    const auto add_kept = [&](const KeptFigures& kept) {
        add(kept_job_columns);
        options_.counted_s.add_columns_to(all);
        kept.score.add_columns_to(all);
        for (const Expr& figure : kept.figures) figure.add_columns_to(all);
    };
    add(options_.key);
    const Overloaded add_step{[&](const step::Where& each) {
                                  each.test.condition.add_columns_to(all);
                                  if (each.test.named) all.set(each.test.named->index);
                              },
                              [&](const step::CountUnmeasured& each) {
                                  each.reason.add_columns_to(all);
                                  all.set(col::phase.index);
                              },
                              [&](const step::CountScope&) { all.set(col::user.index); },
                              [&](const step::SpreadRows& each) {
                                  add(each.key);
                                  each.spread->add_columns_to(all);
                              },
                              [&](const step::AddToSum& each) { each.amount.add_columns_to(all); },
                              [&](const step::AddToNames& each) { all.set(each.column.index); },
                              [&](const step::AddToTop& each) { add_kept(each.kept); },
                              [&](const step::AddToSamples& each) { each.value.add_columns_to(all); },
                              [&](const step::AddToList& each) { add_kept(each.kept); },
                              [](const auto&) {}};
    for (const QueryStep& each : steps_) std::visit(add_step, each);
    return all;
}

void Query::trace(Batch& batch, RowIndex row, Trace& into) const {
    for (std::size_t index = 0; index < steps_.size(); ++index) {
        const QueryStep& each = steps_[index];
        if (const auto* where = std::get_if<step::Where>(&each)) {
            if (!where->test.trace(batch, row, into)) return;
        } else if (const auto* count = std::get_if<step::CountUnmeasured>(&each)) {
            if (count->leaves_out && count->reason.value_at(batch, row) != 0)
                return into.add(unmeasured_check(count->reason.value_at(batch, row)));
        } else if (const auto* mark = std::get_if<step::CountsInGroup>(&each)) {
            std::vector<std::string_view> parts;
            parts.reserve(options_.key.size());
            for (const Col column : options_.key) parts.emplace_back(batch.name(column, row));
            into.group = mark->key_of ? mark->key_of(batch.job(row)) : join(parts, {"\0", 1});
        } else if (const auto* branch = std::get_if<step::BeginBranch>(&each)) {
            index = branch->end - 1;
        }
    }
}

}  // namespace sluice
