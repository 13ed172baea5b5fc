// Users and accounts by the hours that they held and did not use, and what those cost. For cloud partitions, also what
// preemption and nodes that wait to be suspended cost.
#include <map>
#include <set>

#include "alerts/kind.hpp"
#include "alerts/prices.hpp"
#include "alerts/waste_tables.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

// A group is a user's jobs under one account in one partition, or else one node of a partition, with a longer key.
enum KeyPart : std::uint8_t { user_part, account_part, partition_part };

void add_known(std::optional<double>& sum, std::optional<double> amount) {
    if (amount) sum = sum.value_or(0) + *amount;
}

// After each busy spell a node stays up for `suspend_s`, or until its next job.
double idle_seconds(std::vector<double> starts, std::vector<double> ends, double suspend_s) {
    std::sort(starts.begin(), starts.end());
    std::sort(ends.begin(), ends.end());
    double idle_s = 0;
    for (std::size_t i = 0; i < ends.size(); ++i)
        idle_s += i + 1 < starts.size() ? std::clamp(starts[i + 1] - ends[i], 0.0, suspend_s) : suspend_s;
    return idle_s;
}

class WasteSummary final : public Alert {
public:
    explicit WasteSummary(const AlertSetup& setup) : Alert{setup, {col::user, col::account, col::partition}} {
        for (const auto& [cheap, full] : on_demand_) {
            if (!prices_.cost_of({}, cheap) || !prices_.cost_of({}, full))
                fail_usage("{} needs prices for both {} and {}", section().place("on_demand_partitions"), cheap, full);
        }
        branch([&] { declare_node_sums(); });
        admit();
        counts_in_group([](const Job& job) { return std::string{job.user}; });
        held_s_ = declare_held();
        declare_use();
        joules_ = sum(terms().counted(col::gpu_energy_joules));
        branch([&] {
            // Its work is gone unless it wrote checkpoints, through no choice of its user's.
            where(that("it was interrupted", is_in(col::state, {"PREEMPTED", "NODE_FAIL", "REQUEUED"})));
            lost_s_ = declare_held();
        });
    }

    GroupList finalists(const GroupList& groups) const override {
        return passing(groups, [&](const Group& group) { return group[node_jobs_] > 0; });
    }

    void judge(const GroupList& groups, Finding& finding) const override {
        Finding by_account = finding;
        Finding of_cloud = finding;
        const WasteRanking users = rank(groups, user_part);
        finding.title += " by User";
        finding.table = table(users, {"user", "User"});
        finding.table.columns.push_back({"emails", "Emails"});
        for (auto& row : finding.table.rows) row.emplace_back();
        finding.notes.emplace_back(
            "Only measured hours can be unused. Where GPU use is known only from its peak, more may be.");
        note_unknown_partitions(groups, finding);
        by_account.title += " by Account";
        by_account.table = table(rank(groups, account_part), {"account", "Account"});
        finding.further.push_back(by_account);
        of_cloud.title += " of Cloud Partitions";
        of_cloud.table = cloud_table(cloud_bills(groups), node_prices_);
        if (!of_cloud.table.rows.empty()) finding.further.push_back(of_cloud);
        if (needs_letters()) write_letters(users, finding);
    }

private:
    using Sums = std::array<Sum, 3>;  // of cores, GPUs and MiB

    Sums declare_held() {
        return {sum(col::cores * counted_s()), sum(col::gpus * counted_s()),
                sum(rounded_down(col::memory_bytes / mebibyte) * counted_s())};
    }

    void declare_use() {
        const ResourceUse cores = terms().final_use_of(Resource::cpu);
        const ResourceUse gpus = terms().final_use_of(Resource::gpu);
        const Expr has_gpu_use = is_trusted(gpus);
        const Expr mib_s = !ran_out_of_memory() * 1024 * counted_s();
        measured_s_ = {sum(cores.measured_units * counted_s()), sum(has_gpu_use * gpus.measured_units * counted_s()),
                       sum(col::allocated_gib * mib_s)};
        used_ = {sum(cores.used_ms), sum(has_gpu_use * gpus.used_ms), sum(col::used_gib * mib_s)};
        count_unmeasured(when(col::gpus, unless(has_gpu_use * gpus.measured_units, col::gpu_reason),
                              unless(cores.measured_units, col::cpu_reason)));
    }

    void declare_node_sums() {
        const auto is_suspended = [this](std::string_view partition) { return suspend_s_[partition].has_value(); };
        where(that("its nodes are suspended when idle",
                   suspend_s_.is_empty() ? 0 : matches(col::partition, is_suspended)));
        spread(over_nodes(), {col::cluster, col::partition, col::partition});
        node_jobs_ = sum(1);
        starts_ = samples(part_from());
        ends_ = samples(part_to());
    }

    static ResourceHours hours_of(const Group& group, const Sums& seconds) {
        return {ratio(group[seconds[0]], hour_s), ratio(group[seconds[1]], hour_s),
                ratio(group[seconds[2]], hour_s) / 1024};
    }

    ResourceHours unused_hours_of(const Group& group) const {
        const auto of_time = [&](std::size_t i) {
            return ratio(1000 * group[measured_s_[i]] - group[used_[i]], 3'600'000);
        };
        return {of_time(0), of_time(1), ratio(group[measured_s_[2]] - group[used_[2]], hour_s) / 1024};
    }

    // A slip in a name would otherwise give the price of "*" in silence.
    void note_unknown_partitions(const GroupList& groups, Finding& finding) const {
        std::set<std::string> named;
        for (const char* key : {"core_hour_prices", "gpu_hour_prices", "gb_hour_prices", "node_hour_prices",
                                "suspend_time", "on_demand_partitions"}) {
            for (const auto& [partition, value] : section().map(key)) named.insert(partition);
        }
        for (const auto& [cheap, full] : on_demand_) named.insert(full);
        named.erase("*");
        for (const Group& group : groups) named.erase(std::string{group.key(partition_part)});
        if (!named.empty())
            finding.notes.push_back(
                fmt::format("No job ran in {}, which the section names; check the spelling.", join(named, " or ")));
    }

    // By cost, then by unused GPU-hours, then by unused CPU-hours.
    WasteRanking rank(const GroupList& groups, KeyPart part) const {
        std::map<std::string, Waste> by_name;
        for (const Group& group : groups) {
            if (group[node_jobs_] > 0) continue;
            Waste& waste = by_name[std::string{group.key(part)}];
            const ResourceHours unused = unused_hours_of(group);
            const ResourceHours held = hours_of(group, held_s_);
            const ResourceHours measured = hours_of(group, measured_s_);
            for (std::size_t i = 0; i < unused.size(); ++i) {
                waste.unused[i] += unused[i];
                waste.held[i] += held[i];
                waste.measured[i] += measured[i];
            }
            add_known(waste.cost, prices_.cost_of(unused, group.key(partition_part)));
            waste.kwh += ratio(group[joules_], 3'600'000);
            waste.partitions.emplace(group.key(partition_part));
        }
        WasteRanking ranking{by_name.begin(), by_name.end()};
        const auto standing = [](const Waste& waste) {
            return std::tuple{waste.cost, waste.unused[1], waste.unused[0], waste.unused[2]};
        };
        std::stable_sort(ranking.begin(), ranking.end(),
                         [&](const auto& a, const auto& b) { return standing(a.second) > standing(b.second); });
        std::erase_if(ranking, [&](const auto& entry) {
            const Checks checks = part == user_part ? checks_of(entry.first) : Checks{};
            return !checks.that("some hours were measured as unused", "no hours were measured as unused",
                                entry.second.unused != ResourceHours{});
        });
        return ranking;
    }

    Table table(const WasteRanking& ranking, const Column& name) const {
        return waste_table(worst_of(ranking, count_of_key("num_top_users"), prices_.has_any()), name, prices_.has_any(),
                           context().rates.currency);
    }

    std::map<std::string, CloudBill> cloud_bills(const GroupList& groups) const {
        std::map<std::string, CloudBill> bills;
        for (const Group& group : groups) {
            const std::string partition{group.key(partition_part)};
            if (group[node_jobs_] > 0) {
                add_known(bills[partition].idle_hours,
                          idle_seconds(group[starts_], group[ends_], suspend_s_[partition].value_or(0)) / hour_s);
            } else if (const auto full = on_demand_.find(partition); full != on_demand_.end()) {
                CloudBill& bill = bills[partition];
                const auto at_full_price = [&](const Sums& sums) {
                    return prices_.cost_of(hours_of(group, sums), full->second).value_or(0);
                };
                add_known(bill.paid, prices_.cost_of(hours_of(group, held_s_), partition));
                add_known(bill.lost, prices_.cost_of(hours_of(group, lost_s_), partition));
                add_known(bill.on_demand, at_full_price(held_s_) - at_full_price(lost_s_));
            }
        }
        return bills;
    }

    void write_letters(const WasteRanking& users, Finding& finding) const {
        const auto least_cost = section().number("cost_threshold");
        for (const auto& [user, waste] : users) {
            const Checks checks = checks_of(user).for_mail();
            if (!least_cost || !waste.cost ||
                !checks.at_least("unused cost", *waste.cost, "cost_threshold", least_cost))
                continue;
            const Table own =
                waste_table({{user, waste}}, {"user", "User"}, prices_.has_any(), context().rates.currency)
                    .without({"rank"});
            Letter& letter = finding.letters.emplace_back(letter_to(user, join(waste.partitions, ","), own));
            letter.tags["COST"] = money_cell(waste.cost).shown;
            letter.log_rows = log_rows_of(own, {"Cost", "GPU-Hours", "CPU-Hours"});
            letter.wasted_hours = waste.unused[0];
            letter.remark.change = "ask only for what your jobs use";
            letter.remark.statement =
                fmt::format("At our prices, all the hardware that your jobs ({}) held and did not use comes to {}{}.",
                            letter.tags["PARTITIONS"], letter.tags["COST"],
                            context().rates.currency.empty() ? "" : " " + context().rates.currency);
        }
    }

    Prices prices_{section()};
    ByPartition node_prices_{section(), "node_hour_prices"};
    ByPartition suspend_s_{section(), "suspend_time"};
    std::map<std::string, std::string, std::less<>> on_demand_ = section().map("on_demand_partitions");
    Sums held_s_, lost_s_, measured_s_;
    Sums used_;  // milliseconds of cores and GPUs, and MiB-seconds
    Sum joules_, node_jobs_;
    Samples starts_, ends_;
};

}  // namespace

AlertKind waste_summary() {
    using Type = Option::Type;
    return {.flag = "waste-summary",
            .help = "Users and accounts by unused hours and their cost",
            .title = "Waste",
            .subject = "The Cost of Unused Hours",
            .log_folder = "waste_summary",
            .chart_title = "WASTE SUMMARY",
            .needs = "a Jobstats summary in AdminComment, --telemetry, or a dump with steps",
            .options = {{"core_hour_prices", Type::map},
                        {"gpu_hour_prices", Type::map},
                        {"gb_hour_prices", Type::map},
                        {"node_hour_prices", Type::map},
                        {"on_demand_partitions", Type::map},
                        {"suspend_time", Type::map},
                        {"cost_threshold", Type::number},
                        {"num_top_users", Type::count, "15"}},
            .keys_to_mail = {"cost_threshold"},
            .is_from_jds = false,
            .needs_energy = true,
            .waste_unit = "CPU-hours",
            .tags = {{"COST"}},
            .is_site_wide = true,
            .only_ranks = true,
            .make = make_alert<WasteSummary>};
}

}  // namespace sluice
