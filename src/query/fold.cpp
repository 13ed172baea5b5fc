#include "query/fold.hpp"

#include <bit>

#include "base/error.hpp"
#include "query/keep_job.hpp"

namespace sluice {
namespace {

using Reals = std::array<double, most_rows>;

// Higher for a higher score, and of equals for the job submitted earlier.
Wide standing(std::int64_t score, std::int64_t submit) {
    return Wide{score} << 64 | (static_cast<std::uint64_t>(submit) ^ ~std::uint64_t{0} >> 1);
}

std::int64_t whole_part(double value) {
    return static_cast<std::int64_t>(std::clamp(value, -9e18, 9e18));
}

}  // namespace

// Some of the steps, on some rows of one batch.
class Fold::Pass {
public:
    Pass(Fold& fold, const RowFrame& frame, UnmeasuredRows& unmeasured)
        : fold_{fold}, frame_{frame}, unmeasured_{unmeasured}, key_{fold.query_.options().key} {}

    void run(std::size_t first, std::size_t last) {
        last_ = last;
        for (next_ = first; next_ < last_ && !frame_.rows.empty();) std::visit(*this, fold_.query_.steps()[next_++]);
    }

    void operator()(const step::Where& where) { narrow_to(where.test.condition.keep_rows(frame_, rows_.data())); }

    void operator()(const step::CountUnmeasured& count) {
        std::array<RowIndex, most_rows> lacking;
        const RowSpan rows{lacking.data(), count.reason.keep_rows(frame_, lacking.data())};
        if (!rows.empty()) count_reasons(count.reason, rows);
        if (!rows.empty() && count.leaves_out) leave_out(rows);
        if (count.leaves_out) fold_.totals_.measured_jobs += std::ssize(frame_.rows);
    }

    void operator()(const step::CountScope& /*count*/) {
        fold_.totals_.jobs += std::ssize(frame_.rows);
        if (!fold_.query_.options().is_for_mail) return;
        const std::int64_t* users = frame_.batch.values(col::user, frame_.rows);
        fold_.has_user_.resize(frame_.batch.names(col::user).size());
        for (const RowIndex row : frame_.rows) fold_.has_user_[static_cast<std::size_t>(users[row])] = true;
    }

    void operator()(const step::CountsInGroup& /*mark*/) {}

    void operator()(const step::BeginBranch& branch) {
        Pass inner{fold_, frame_, unmeasured_};
        if (!spread_) inner.known_ids_ = known_ids_;
        inner.run(next_, branch.end);
        next_ = branch.end;
    }

    void operator()(const step::SpreadRows& by) {
        std::vector<Spread::Part> parts;
        by.spread->add_parts(frame_, parts);
        for (std::size_t first = 0; first < parts.size(); first += most_rows)
            run_on_parts(by, std::span{parts}.subspan(first, std::min(most_rows, parts.size() - first)));
        next_ = last_;
    }

    void operator()(const step::AddToSum& add) {
        const std::uint32_t* ids = group_ids();
        Groups::Total* totals = fold_.groups_.sums[add.sum.slot].data();
        const auto add_each = [&](auto amount_at) {
            for (std::size_t i = 0, count = frame_.rows.size(); i < count; ++i) totals[ids[i]].add(amount_at(i));
        };
        const auto column = [&](Col each) {
            return [values = frame_.batch.values(each, frame_.rows), rows = frame_.rows.data()](std::size_t i) {
                return static_cast<std::uint64_t>(std::max<std::int64_t>(0, values[rows[i]]));
            };
        };
        if (const Bounds known = add.amount.bounds(frame_.batch); known.is_constant()) {
            if (known.least != 0) add_each([amount = whole_part(known.least)](std::size_t) { return amount; });
        } else if (add.factors.size() == 1) {
            add_each(column(add.factors[0]));
        } else if (add.factors.size() == 2) {
            add_each(
                [a = column(add.factors[0]), b = column(add.factors[1])](std::size_t i) { return Wide{a(i)} * b(i); });
        } else {
            Reals amounts;
            add.amount.evaluate(frame_, amounts.data());
            add_each([&](std::size_t i) { return whole_part(amounts[i]); });
        }
    }

    void operator()(const step::AddToNames& add) {
        const std::uint32_t* ids = group_ids();
        const std::int64_t* codes = frame_.batch.values(add.column, frame_.rows);
        SeenNames& seen = fold_.seen_names_[add.names.slot];
        for (const RowIndex row : frame_.rows) {
            if (codes[row] < 64) {
                seen.small_codes[*ids++] |= std::uint64_t{1} << codes[row];
            } else {
                seen.others.emplace(*ids++, codes[row]);
            }
        }
    }

    void operator()(const step::AddToTop& add) {
        const std::uint32_t* ids = group_ids();
        const std::size_t size = fold_.groups_.top_sizes[add.top.slot];
        std::vector<Wide>& floors = fold_.top_floors_[add.top.slot];
        const std::int64_t* submits = frame_.batch.values(col::order_epoch, frame_.rows);
        Reals scores;
        add.kept.score.evaluate(frame_, scores.data());
        for (std::size_t i = 0; i < frame_.rows.size(); ++i) {
            const std::int64_t score = whole_part(scores[i]);
            if (standing(score, submits[frame_.rows[i]]) < floors[ids[i]]) continue;
            std::vector<KeptJob>& best = fold_.groups_.tops[add.top.slot][ids[i]];
            offer_to_top(best, size, keep_job(frame_.batch, frame_.rows[i], score, add.kept, fold_.query_.options()));
            if (best.size() == size) floors[ids[i]] = standing(best.back().score, best.back().order.submit);
        }
    }

    void operator()(const step::AddToSamples& add) {
        const std::uint32_t* ids = group_ids();
        SampleBlock& block = fold_.samples_[add.samples.slot].emplace_back();
        block.groups.assign(ids, ids + frame_.rows.size());
        block.values.resize(frame_.rows.size());
        add.value.evaluate(frame_, block.values.data());
    }

    void operator()(const step::AddToList& add) {
        const std::uint32_t* ids = group_ids();
        Reals scores;
        add.kept.score.evaluate(frame_, scores.data());
        for (std::size_t i = 0; i < frame_.rows.size(); ++i) {
            fold_.groups_.lists[add.list.slot][ids[i]].push_back(
                keep_job(frame_.batch, frame_.rows[i], whole_part(scores[i]), add.kept, fold_.query_.options()));
        }
    }

private:
    // To the first `count` of `rows_`.
    void narrow_to(std::size_t count) {
        require_invariant(!spread_, "a test follows a spread");
        if (count != frame_.rows.size()) known_ids_ = nullptr;
        frame_.rows = {rows_.data(), count};
    }

    const std::uint32_t* group_ids() {
        if (!known_ids_) {
            fold_.index_.find(frame_, key_, spread_, part_codes_, ids_.data());
            fold_.grow();
            known_ids_ = ids_.data();
        }
        return known_ids_;
    }

    void count_reasons(const Expr& reason_of, RowSpan rows) {
        Reals reasons;
        reason_of.evaluate({frame_.batch, rows}, reasons.data());
        const std::int64_t* phases = frame_.batch.values(col::phase, rows);
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const bool has_ended = phases[rows[i]] == static_cast<std::int64_t>(Phase::ended);
            const Unmeasured reason = has_ended ? reason_numbered(whole_part(reasons[i])) : Unmeasured::running;
            fold_.totals_.unmeasured.add(reason);
            if (has_ended && !unmeasured_.is_counted[rows[i]]) unmeasured_.counts.add(reason);
            unmeasured_.is_counted[rows[i]] = true;
        }
    }

    void leave_out(RowSpan rows) {
        std::array<bool, most_rows> is_out{};
        for (const RowIndex row : rows) is_out[row] = true;
        std::size_t kept = 0;
        for (const RowIndex row : frame_.rows) {
            rows_[kept] = row;
            kept += is_out[row] ? 0U : 1U;
        }
        narrow_to(kept);
    }

    void run_on_parts(const step::SpreadRows& by, std::span<const Spread::Part> parts) {
        std::array<RowIndex, most_rows> rows{};
        std::array<std::uint32_t, most_rows> codes{};
        Reals from;
        Reals to;
        for (std::size_t i = 0; i < parts.size(); ++i)
            std::tie(rows[i], codes[i], from[i], to[i]) =
                std::tie(parts[i].row, parts[i].code, parts[i].from, parts[i].to);
        Pass pass{fold_, {frame_.batch, {rows.data(), parts.size()}, from.data(), to.data()}, unmeasured_};
        pass.key_ = by.key;
        pass.spread_ = by.spread.get();
        pass.part_codes_ = codes.data();
        pass.run(next_, last_);
    }

    Fold& fold_;
    RowFrame frame_;
    UnmeasuredRows& unmeasured_;
    std::span<const Col> key_;
    const Spread* spread_ = nullptr;
    const std::uint32_t* part_codes_ = nullptr;
    std::size_t next_ = 0;
    std::size_t last_ = 0;
    const std::uint32_t* known_ids_ = nullptr;  // these, or those of the pass that it branched from
    std::array<RowIndex, most_rows> rows_;
    std::array<std::uint32_t, most_rows> ids_;  // by place in the frame's rows
};

void QueryTotals::merge(QueryTotals&& other) {
    jobs += other.jobs;
    measured_jobs += other.measured_jobs;
    users.merge(other.users);
    unmeasured.merge(other.unmeasured);
}

Fold::Fold(const Query& query)
    : query_{query},
      groups_{query.shape()},
      seen_names_(groups_.names.size()),
      top_floors_(groups_.tops.size()),
      samples_(groups_.samples.size()) {}

void Fold::add(Batch& batch, RowSpan rows, UnmeasuredRows& unmeasured) {
    Pass{*this, {batch, rows}, unmeasured}.run(0, query_.steps().size());
}

void Fold::grow() {
    using Limits = std::numeric_limits<std::int64_t>;
    const std::size_t count = index_.keys().size();
    for (auto& totals : groups_.sums) totals.resize(count);
    for (auto& jobs : groups_.tops) jobs.resize(count);
    for (auto& jobs : groups_.lists) jobs.resize(count);
    for (SeenNames& seen : seen_names_) seen.small_codes.resize(count);
    for (auto& floors : top_floors_) floors.resize(count, standing(Limits::min(), Limits::max()));
}

Groups Fold::take_groups(Batch& batch) {
    for (std::size_t user = 0; user < has_user_.size(); ++user) {
        if (has_user_[user]) totals_.users.insert(batch.names(col::user)[static_cast<std::int64_t>(user)]);
    }
    for (const QueryStep& each : query_.steps()) {
        const auto* add = std::get_if<step::AddToNames>(&each);
        if (!add) continue;
        const Dictionary& dictionary = batch.names(add->column);
        const SeenNames& seen = seen_names_[add->names.slot];
        auto& names = groups_.names[add->names.slot];
        names.resize(index_.keys().size());
        for (const auto& [group, code] : seen.others) names[group].push_back(dictionary[code]);
        for (std::size_t group = 0; group < names.size(); ++group) {
            for (std::uint64_t bits = seen.small_codes[group]; bits != 0; bits &= bits - 1)
                names[group].push_back(dictionary[std::countr_zero(bits)]);
            std::sort(names[group].begin(), names[group].end());
        }
    }
    return {index_.keys(),
            groups_.top_sizes,
            std::move(groups_.sums),
            std::move(groups_.names),
            std::move(groups_.tops),
            {},
            {}};
}

Groups Fold::take_details(const std::vector<std::string>& finalists) {
    constexpr std::size_t no_place = ~std::size_t{0};
    Groups details;
    details.samples.resize(samples_.size());
    details.lists.resize(groups_.lists.size());
    if (finalists.empty() || (samples_.empty() && groups_.lists.empty())) return details;
    std::vector<std::size_t> places(index_.keys().size(), no_place);
    for (std::size_t group = 0; group < places.size(); ++group) {
        if (!std::binary_search(finalists.begin(), finalists.end(), index_.keys()[group])) continue;
        places[group] = details.keys.size();
        details.keys.push_back(index_.keys()[group]);
        for (std::size_t slot = 0; slot < details.lists.size(); ++slot) {
            std::vector<KeptJob>& jobs = details.lists[slot].emplace_back(std::move(groups_.lists[slot][group]));
            std::sort(jobs.begin(), jobs.end(), is_earlier);
        }
    }
    for (std::size_t slot = 0; slot < samples_.size(); ++slot) {
        std::vector<std::vector<double>>& by_place = details.samples[slot];
        by_place.resize(details.keys.size());
        for (SampleBlock& kept : samples_[slot]) {
            const SampleBlock block = std::move(kept);
            for (std::size_t i = 0; i < block.groups.size(); ++i) {
                if (const std::size_t place = places[block.groups[i]]; place != no_place)
                    by_place[place].push_back(block.values[i]);
            }
        }
    }
    return details;
}

}  // namespace sluice
