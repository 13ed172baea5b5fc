#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>

#include "model/host_list.hpp"
#include "query/node_pools.hpp"

namespace sluice {

struct PoolSpreads::Shared {
    Window span;
    std::optional<Calendar> calendar;
    std::vector<PoolPeriod> places = {};  // by code
    absl::flat_hash_map<std::tuple<Resource, std::uint32_t, std::int64_t>, std::uint32_t> codes = {};
    // The last one that was asked for.
    std::int64_t first_day = 0;
    Window period = {};

    // It also moves `period` to `time`.
    std::uint32_t code_of(Resource resource, std::uint32_t pool, std::int64_t time) {
        if (!calendar) {
            period = {0, open_end};
        } else if (time < period.start || time >= period.end) {
            const Calendar::Period days = calendar->at(time);
            first_day = days.first_day;
            period = {calendar->midnight(days.first_day), calendar->midnight(days.next_day)};
        }
        const auto [entry, is_new] =
            codes.try_emplace({resource, pool, first_day}, static_cast<std::uint32_t>(places.size()));
        if (is_new) places.push_back({resource, pool, first_day});
        return entry->second;
    }
};

namespace {

class PoolSpread final : public Spread {
public:
    PoolSpread(std::shared_ptr<PoolSpreads::Shared> shared, const NodePools& pools, bool is_at_start)
        : shared_{std::move(shared)},
          pools_{pools},
          is_at_start_{is_at_start},
          units_{pools.resource() == Resource::gpu ? col::gpus : col::cores} {}

    void add_columns_to(ColumnSet& columns) const override {
        for (const Col column : {units_, col::gpu_model}) columns.set(column.index);
    }

    void add_parts(const RowFrame& frame, std::vector<Part>& parts) override {
        const std::int64_t* units = frame.batch.values(units_, frame.rows);
        const std::int64_t* models = frame.batch.values(col::gpu_model, frame.rows);
        for (const RowIndex row : frame.rows) {
            const Job& job = frame.batch.job(row);
            if (units[row] <= 0 || !(job.elapsed_s > 0) || (!job.start && !job.end)) continue;
            const std::int64_t start = job.start ? *job.start : *job.end - *job.elapsed_s;
            // It is longer than the elapsed time if the job was suspended.
            const Window run{start,
                             std::max(std::min(job.end.value_or(0), start + max_elapsed_s), start + *job.elapsed_s)};
            const Window counted{std::max(run.start, shared_->span.start), std::min(run.end, shared_->span.end)};
            if (counted.start >= counted.end || (is_at_start_ && counted.start != start)) continue;
            find_shares(job, frame.batch.names(col::gpu_model)[models[row]], counted);
            if (is_at_start_) {
                parts.push_back({row, shared_->code_of(pools_.resource(), first_pool(start), start), 0, 0});
            } else {
                add_hours({row, units[row], *job.elapsed_s, run, counted}, parts);
            }
        }
    }

    std::string name_of(std::uint32_t code) const override {
        const PoolPeriod& place = shared_->places[code];
        return fmt::format("{} {} {}", static_cast<int>(place.resource), place.pool, place.first_day);
    }

private:
    using Lane = NodePools::Lane;
    struct Share {
        const Lane* lane;
        std::int64_t weight;  // 0 until the others are known, for a node that the inventory lacks
    };
    struct Run {
        RowIndex row;
        std::int64_t units;
        std::int64_t elapsed_s;
        Window whole;
        Window counted;

        std::int64_t seconds_before(std::int64_t time) const {
            return static_cast<std::int64_t>(Wide{elapsed_s} * (time - whole.start) / (whole.end - whole.start));
        }
    };

    void add_node(const NodePools::LanesByNode* nodes, std::string_view node, std::string_view model, Window span) {
        const auto found = nodes ? nodes->find(node) : NodePools::LanesByNode::const_iterator{};
        if (!nodes || found == nodes->end()) return shares_.push_back({&pools_.unlisted_lane(node), 0});
        const auto is_its = [&](const Lane& lane) { return equal_ignoring_case(lane.gpu_model, model); };
        const bool knows_model = !model.empty() && std::any_of(found->second.begin(), found->second.end(), is_its);
        for (const Lane& lane : found->second) {
            if (knows_model && !is_its(lane)) continue;
            const NodePools::Stretch* stretch = lane.at(span.start);
            while (stretch->units == 0 && stretch->end < span.end) ++stretch;
            if (stretch->units > 0) shares_.push_back({&lane, stretch->units});
        }
    }

    void find_shares(const Job& job, std::string_view model, Window span) {
        shares_.clear();
        const NodePools::LanesByNode* nodes = pools_.nodes_of(job.cluster);
        const Lane* otherwise = &pools_.unlisted_lane("");
        const auto visit = [&](std::string_view node) {
            add_node(nodes, node, model, span);
            if (shares_.empty()) otherwise = &pools_.unlisted_lane(node);
        };
        for_each_host(job.node_list, std::cref(visit));
        if (shares_.empty()) shares_.push_back({otherwise, 0});
        std::int64_t most = 1;
        for (const Share& share : shares_) most = std::max(most, share.weight);
        for (Share& share : shares_) share.weight = share.weight > 0 ? share.weight : most;
    }

    std::uint32_t first_pool(std::int64_t start) const {
        for (const Share& share : shares_) {
            if (const std::uint32_t pool = share.lane->at(start)->pool; pools_[pool].is_chosen) return pool;
        }
        return shares_.front().lane->at(start)->pool;
    }

    // It is the running total that is rounded, so that the parts add up to the job.
    void add_hours(const Run& run, std::vector<Part>& parts) {
        Wide weights = 0;
        for (const Share& share : shares_) weights += share.weight;
        const std::size_t first = parts.size();
        Wide weighted_s = 0;
        double done = 0;
        for (const Share& share : shares_) {
            for (std::int64_t time = run.counted.start; time < run.counted.end;) {
                const NodePools::Stretch* stretch = share.lane->at(time);
                const std::uint32_t code = shared_->code_of(pools_.resource(), stretch->pool, time);
                const std::int64_t end = std::min({stretch->end, shared_->period.end, run.counted.end});
                weighted_s += Wide{share.weight} * (run.seconds_before(end) - run.seconds_before(time));
                if (parts.size() == first || parts.back().code != code) parts.push_back({run.row, code, done, done});
                done = parts.back().to = to_real(weighted_s * run.units / weights);
                time = end;
            }
        }
    }

    std::shared_ptr<PoolSpreads::Shared> shared_;
    const NodePools& pools_;
    bool is_at_start_;
    Col units_;
    std::vector<Share> shares_;  // of the job in hand
};

}  // namespace

PoolPeriod PoolPeriod::named(std::string_view name) {
    const auto take = [&] { return parse_digits(take_until(name, ' ')).value_or(0); };
    return {static_cast<Resource>(take()), static_cast<std::uint32_t>(take()), take()};
}

PoolSpreads::PoolSpreads(Window span, const std::optional<Calendar>& calendar)
    : shared_{std::make_shared<Shared>(Shared{span, calendar})} {}

std::shared_ptr<Spread> PoolSpreads::over_hours(const NodePools& pools) const {
    return std::make_shared<PoolSpread>(shared_, pools, false);
}

std::shared_ptr<Spread> PoolSpreads::at_start(const NodePools& pools) const {
    return std::make_shared<PoolSpread>(shared_, pools, true);
}

}  // namespace sluice
