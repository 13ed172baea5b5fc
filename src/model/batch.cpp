#include "model/batch.hpp"

#include <numeric>

#include "base/error.hpp"

namespace sluice {

Batch::Batch(const ColumnSet& declared, JobContext& context) : context_{context} {
    std::iota(all_rows_.begin(), all_rows_.end(), RowIndex{0});
    for (std::size_t index = 0; index < column_count; ++index) {
        const ColumnSpec& spec = spec_of({index});
        if (spec.is_text()) columns_[index].names.emplace();
        if (!declared[index]) continue;
        columns_[index].values.resize(most_rows);
        if (spec.origin == ColumnSpec::Origin::measure) measures_.push_back({index});
    }
}

void Batch::reset(BatchSource& source) {
    source_ = &source;
    is_ready_.reset();
    is_derived_.reset();
    is_row_derived_.reset();
}

std::optional<ValueRange> Batch::range_of(Col column) {
    std::optional<Dictionary>& names = columns_[column.index].names;
    return source_->range_of(column, names ? &*names : nullptr);
}

bool Batch::load(Col column) {
    Column& own = columns_[column.index];
    if (const auto range = range_of(column); range && range->is_constant()) {
        if (std::exchange(own.constant, range->least) != range->least)
            std::fill(own.values.begin(), own.values.end(), range->least);
        return true;
    }
    own.constant.reset();
    return source_->load(column, own.names ? &*own.names : nullptr, own.values.data());
}

const std::int64_t* Batch::values(Col column, RowSpan rows) {
    Column& own = columns_[column.index];
    const ColumnSpec& spec = spec_of(column);
    const bool is_measure = spec.origin == ColumnSpec::Origin::measure;
    if (!is_ready_[column.index]) {
        require_invariant(!own.values.empty(), "a column was read without being declared");
        is_ready_.set(column.index);
        is_derived_[column.index] = !load(column);
        if (is_derived_[column.index] && !is_measure) {
            spec.fill(source_->jobs(), context_, own.values.data(), texts_.data());
            if (own.names) own.names->encode({texts_.data(), size()}, own.values.data());
        }
    }
    if (is_measure && is_derived_[column.index]) {
        derive_measures(rows);
    } else if (is_measure) {
        source_->note_measured(rows, context_);
    }
    return own.values.data();
}

void Batch::derive_measures(RowSpan rows) {
    for (const RowIndex row : rows) {
        if (is_row_derived_[row]) continue;
        is_row_derived_.set(row);
        const MeasuredJob job = measured(row);
        for (const Col column : measures_) {
            Column& own = columns_[column.index];
            own.values[row] = spec_of(column).value_of(job).number.value_or(unknown_value);
            own.constant.reset();
        }
    }
}

}  // namespace sluice
