// `sluice capacity`: the hours that the hardware offered, against those that jobs held and used.
#include "alerts/commands/capacity_tables.hpp"
#include "alerts/commands/usage.hpp"
#include "alerts/kind.hpp"
#include "base/error.hpp"
#include "query/filter_tests.hpp"

namespace sluice {
namespace {

CapacityGrouping capacity_grouping(const Section& section, const Zone& zone) {
    const std::vector<std::string> known{"cluster", "partition", "gpu_model", "day",
                                         "week",    "month",     "quarter",   "year"};
    constexpr std::size_t first_period = 3;
    CapacityGrouping grouping;
    for (const std::string& name : section.list("by")) {
        const std::size_t choice = choice_among(known, name, "--by", "key");
        // Two clusters' partitions of one name are different hardware.
        grouping.by_cluster |= known[choice] == "cluster" || known[choice] == "partition";
        grouping.by_partition |= known[choice] == "partition";
        grouping.by_gpu_model |= known[choice] == "gpu_model";
        if (choice < first_period) continue;
        if (grouping.calendar) fail_usage("--by takes only one of day, week, month, quarter and year");
        grouping.period = known[choice];
        grouping.calendar.emplace(zone, static_cast<Calendar::Unit>(choice - first_period));
    }
    return grouping;
}

// The filters for nodes and GPU models choose the hardware, and are not asked of jobs.
Expr passes_job_filters(Filter filter) {
    filter.nodes.clear();
    filter.gpu_models.clear();
    Expr passes = 1;
    for (const Test& test : filter_tests(filter)) passes = passes && test.condition;
    return passes;
}

class Capacity final : public Alert {
public:
    explicit Capacity(const AlertSetup& setup) : Alert{setup, {col::cluster, col::partition, col::gpu_model}} {
        declare(gpus_, col::gpus);
        declare(cpus_, col::cores);
    }

    GroupList finalists(const GroupList& groups) const override { return groups; }

    // No job is left out: the hours of the unmeasured ones have a column of their own.
    void account_for_left_out(const UnmeasuredCounts& /*counts*/, std::string_view /*needs*/,
                              Finding& /*finding*/) const override {}

    void judge(const GroupList& groups, Finding& finding) const override {
        finding.filters = input_.asked.describe_filters();
        const Finding blank = finding;
        const auto clusters = clusters_that_count(groups);
        std::vector<Finding> tables;
        std::vector<Finding> for_buyers;
        for (const Tally* tally : {&gpus_, &cpus_}) {
            CapacityRows rows{input_, grouping_, tally->pools, clusters, span()};
            for (const Group& group : groups) add_jobs(*tally, group, rows);
            if (rows.rows.empty()) continue;
            const CapacityReport report{tally->pools.resource(), rows, grouping_, span(), input_};
            report.write_hours(tables.emplace_back(blank));
            report.write_memory(for_buyers.emplace_back(blank));
            if (for_buyers.back().table.rows.empty()) for_buyers.pop_back();
        }
        finding.why_empty = why_empty(groups);
        if (tables.empty()) return;
        // The two tables have most of their notes in common, and they are printed once.
        for (const std::string& note : tables.size() > 1 ? tables.back().notes : std::vector<std::string>{})
            std::erase(tables.front().notes, note);
        if (!clusters.empty())
            tables.back().notes.emplace(tables.back().notes.begin(),
                                        "Full is the share of the total that jobs held, whether they used it or not.");
        note_limits(clusters, tables.back().notes);
        finding = std::move(tables.front());
        finding.further.assign(tables.begin() + 1, tables.end());
        finding.further.insert(finding.further.end(), for_buyers.begin(), for_buyers.end());
    }

private:
    struct Tally {
        NodePools pools;
        Sum all_s = {}, own_s = {}, measured_s = {}, used_ms = {}, bounded_s = {}, memory_measured_s = {};
        std::vector<Sum> fitting_s = {};
        Samples waits_s = {};
    };

    void declare(Tally& tally, Col units) {
        const Expr is_own = passes_job_filters(input_.asked.filter);
        const bool is_gpu = tally.pools.resource() == Resource::gpu;
        const ResourceUse use = Terms{std::nullopt}.final_use_of(tally.pools.resource());
        const Expr has_use = is_own && is_trusted(use);
        const Expr has_memory = is_gpu ? has_use && !use.reason && is_known(col::gpu_memory_used_bytes)
                                       : is_own && when(ran_out_of_memory(), is_known(col::memory_bytes),
                                                        !col::memory_reason && !col::is_still_open);
        branch([&] {
            where(that("it held some", units > 0));
            count_unmeasured(is_own * use.reason);
            spread(spreads_.over_hours(tally.pools), options().key);
            const Expr held_s = part_to() - part_from();
            const auto part_of = [&](const Expr& whole) {
                const Expr whole_s = units * col::elapsed_s;
                return share_of(whole, part_to(), whole_s) - share_of(whole, part_from(), whole_s);
            };
            tally.all_s = sum(held_s);
            tally.own_s = sum(is_own * held_s);
            tally.measured_s = sum(has_use * part_of(lesser(use.measured_units, units) * col::elapsed_s));
            tally.used_ms = sum(has_use * part_of(use.whole_used_ms * lesser(1, units / use.measured_units)));
            tally.bounded_s = sum((has_use && use.is_bound) * held_s);
            tally.memory_measured_s = sum(has_memory * held_s);
            for (const std::int64_t size : memory_sizes_gib(tally.pools.resource())) {
                const double bytes = to_real(size * gibibyte);
                const Expr fits = is_gpu ? col::gpu_memory_used_bytes <= bytes
                                         : !ran_out_of_memory() && col::memory_used_bytes <= bytes * col::cores;
                tally.fitting_s.push_back(sum((has_memory && fits) * held_s));
            }
        });
        branch([&] {
            where(that("it waited for some", units > 0 && has_wait() && is_own));
            spread(spreads_.at_start(tally.pools), options().key);
            tally.waits_s = samples(wait_s());
        });
    }

    static void add_jobs(const Tally& tally, const Group& group, CapacityRows& rows) {
        const PoolPeriod place = PoolPeriod::named(group.key(3));
        if (place.resource != tally.pools.resource()) return;
        PoolJobs jobs{
            {std::string{group.key(0)}, std::string{group.key(1)}, std::string{group.key(2)}, place.first_day},
            place.pool,
            {group[tally.all_s],
             group[tally.own_s],
             group[tally.measured_s],
             group[tally.used_ms],
             group[tally.bounded_s],
             group[tally.memory_measured_s],
             {},
             group[tally.waits_s]}};
        for (const Sum size : tally.fitting_s) jobs.held.fitting_s.push_back(group[size]);
        rows.add(jobs);
    }

    // Without a window, it is that of the jobs.
    Window span() const {
        if (context().window) return input_.span;
        const Window jobs = input_.jobs_span.value_or(Window{});
        return {std::max(jobs.start, input_.span.start), std::min(jobs.end, input_.span.end)};
    }

    // Nodes of no named cluster belong to the one whose jobs ran on them.
    CountedClusters clusters_that_count(const GroupList& groups) const {
        CountedClusters names;
        for (const auto& [name, cluster] : input_.inventory) {
            if (input_.has_all_jobs && !name.empty() && !cluster.nodes.empty()) names[name].name = name;
        }
        for (const Group& group : groups) {
            const std::string cluster{group.key(0)};
            const PoolPeriod place = PoolPeriod::named(group.key(3));
            const Pool& pool = (place.resource == Resource::gpu ? gpus_ : cpus_).pools[place.pool];
            const auto known = input_.inventory.find(cluster);
            if (known != input_.inventory.end() && !known->second.nodes.empty()) names[cluster].name = cluster;
            if (!pool.is_listed) continue;
            CountedCluster& counted = names.try_emplace(pool.cluster, CountedCluster{cluster}).first->second;
            if (counted.name != cluster) {
                fail_usage("the saved nodes name no cluster, and could be those of {} or {}; name theirs with -M",
                           printable(counted.name), printable(cluster));
            }
            counted.has_jobs_beside_gpus |= pool.has_gpus;
            counted.has_jobs_with_gpus |= place.resource == Resource::gpu;
        }
        return names;
    }

    std::string day_or_time(std::int64_t time) const {
        const Zone& zone = context().zone;
        return zone.format(time, zone.to_wall(time) % day_s == 0 ? "%Y-%m-%d" : "%Y-%m-%d %H:%M");
    }

    std::string why_empty(const GroupList& groups) const {
        std::set<std::string> models;
        std::set<std::string> partitions;
        for (const auto& [name, cluster] : input_.inventory) {
            for (const auto& [node, eras] : cluster.nodes) {
                for (const auto& [model, count] : eras.back().shape.gpus)
                    models.insert(model.empty() ? "(untyped)" : model);
                partitions.insert(eras.back().shape.partitions.begin(), eras.back().shape.partitions.end());
            }
        }
        if (span().start >= span().end && context().window)
            return "the window lies in the future, or outside the time that the store has fetched";
        const auto begins_later = [&](const auto& entry) {
            return !entry.second.sizes.empty() && entry.second.sizes.begin()->first >= span().end;
        };
        if (!partitions.empty() && std::all_of(input_.inventory.begin(), input_.inventory.end(), begins_later))
            return "the window ends before Slurm's first record of any node";
        if (groups.empty() && !input_.has_all_jobs) return "no job of the input ran in the window";
        const std::string filters = input_.asked.describe_filters();
        const std::string text = "no node or job matches " + (filters.empty() ? "the window" : filters);
        if (partitions.empty()) return text + ", and there is no inventory";
        return fmt::format("{}; the partitions are {}, and the GPU models {}", text, join(partitions, ", "),
                           models.empty() ? "none" : join(models, ", "));
    }

    void note_sizes(const std::string& name, const std::string& shown, std::vector<std::string>& notes) const {
        const std::map<std::int64_t, ClusterSize>& sizes = input_.inventory.at(name).sizes;
        const Window counted = span();
        if (!sizes.empty() && sizes.begin()->first > counted.start) {
            notes.push_back(fmt::format("The total of {} begins at {}, with Slurm's first record of it.", shown,
                                        day_or_time(sizes.begin()->first)));
        }
        Wide registered_s = 0;
        for (auto size = sizes.begin(); size != sizes.end(); ++size) {
            const std::int64_t end =
                std::next(size) == sizes.end() ? counted.end : std::min(counted.end, std::next(size)->first);
            if (!size->second.cpus) return;
            registered_s +=
                Wide{*size->second.cpus} * std::max<std::int64_t>(0, end - std::max(counted.start, size->first));
        }
        Wide listed_s = 0;
        cpus_.pools.for_each_stretch(counted, [&](std::uint32_t pool, Window part, std::int64_t units) {
            if (cpus_.pools[pool].cluster == name) listed_s += Wide{units} * (part.end - part.start);
        });
        if (sizes.empty() || std::abs(ratio(listed_s, registered_s) - 1) < 0.001 || listed_s == registered_s) return;
        notes.push_back(
            fmt::format("By Slurm's events {} had {} CPU-hours in all, and the nodes that sinfo showed make {}.", shown,
                        amount_text(ratio(registered_s, hour_s)), amount_text(ratio(listed_s, hour_s))));
    }

    void note_limits(const CountedClusters& clusters, std::vector<std::string>& notes) const {
        for (const auto& [name, cluster] : clusters)
            note_sizes(name, cluster.name.empty() ? "the cluster" : cluster.name, notes);
        for (const auto& [name, cluster] : input_.inventory) {
            if (clusters.contains(name) || cluster.nodes.empty() || !input_.is_saved) continue;
            notes.push_back(
                fmt::format("The nodes of {} are left out, since the input has no job on them in this time.",
                            name.empty() ? "no named cluster" : name));
        }
        const Window counted = span();
        const Window asked = context().window.value_or(input_.jobs_span.value_or(counted));
        if (counted.start > asked.start || counted.end < std::min(asked.end, context().now)) {
            notes.push_back(
                fmt::format("The hours are only those from {} to {}, for which the store has fetched all jobs.",
                            day_or_time(counted.start), day_or_time(counted.end)));
        } else if (counted.end < asked.end) {
            notes.push_back(fmt::format("The hours end now, at {}.", day_or_time(counted.end)));
        }
        const Window jobs = input_.jobs_span.value_or(counted);
        const std::int64_t covered_s = std::min(counted.end, jobs.end) - std::max(counted.start, jobs.start);
        if (clusters.empty() || input_.has_all_jobs || 10 * covered_s >= 9 * (counted.end - counted.start)) return;
        notes.push_back(
            fmt::format("The input has jobs only from {} to {}, and the rest counts as idle; narrow it with -S and -E.",
                        day_or_time(jobs.start), day_or_time(jobs.end)));
    }

    const CapacityInput& input_ = context().capacity;
    CapacityGrouping grouping_ = capacity_grouping(section(), context().zone);
    PoolSpreads spreads_{input_.span, grouping_.calendar};
    Tally gpus_{{input_.inventory, Resource::gpu, hardware_chosen_by(input_.asked)}};
    Tally cpus_{{input_.inventory, Resource::cpu, hardware_chosen_by(input_.asked)}};
};

}  // namespace

AlertKind capacity_command() {
    return {.flag = "capacity",
            .help = "Used, unused, idle and down hours",
            .title = "Capacity",
            .columns = {{Field::start, Field::end}},
            .options = {{"by", Option::Type::list, "cluster"}},
            .needs_inventory = true,
            .make = make_alert<Capacity>};
}

}  // namespace sluice
