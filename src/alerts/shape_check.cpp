#include "alerts/shape_check.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace sluice {
namespace {

struct ShapeKey {
    std::string_view key;
    std::string_view unit;
    Col column;
    double per_unit = 1;
    double slack = 1;  // memory is stated roughly
};

constexpr std::array shape_keys{
    ShapeKey{"cores_per_node", "CPUs", col::cores},
    ShapeKey{"gpus_per_node", "GPUs", col::gpus},
    ShapeKey{"mem_per_node", "GB", col::memory_bytes, gibibyte, 1.1},
    ShapeKey{"cpu_mem_per_node", "GB", col::memory_bytes, gibibyte, 1.1},
};

// A few larger nodes in a partition do not make its shape wrong.
constexpr std::int64_t least_larger_pct = 10;
// With less, it may well be that nobody happened to fill a node.
constexpr std::int64_t least_jobs_for_ceiling = 20;
constexpr std::int64_t least_users_at_ceiling = 3;

class ShapeCheck final : public Alert {
public:
    explicit ShapeCheck(const AlertSetup& setup) : Alert{setup, {col::partition, col::user}} {
        counts_in_group();
        for (const ShapeKey& key : shape_keys) {
            if (section().has(key.key)) branch([&] { declare(key); });
        }
    }

    // A section may span partitions with other nodes. Its shape is to be right for those that have most of its jobs.
    void judge(const GroupList& groups, Finding& finding) const override {
        std::map<std::string_view, GroupList> partitions;
        for (const Group& group : groups) partitions[group.key(0)].push_back(group);
        for (const Dimension& each : dimensions_) {
            Wide contradicting_jobs = 0;
            std::string first;
            for (const auto& [partition, users] : partitions) {
                const std::string evidence = contradiction(each, users);
                if (evidence.empty()) continue;
                contradicting_jobs += total_of(users, each.jobs);
                if (first.empty()) first = fmt::format("in partition {} {}", printable(partition), evidence);
            }
            if (2 * contradicting_jobs <= total_of(groups, each.jobs)) continue;
            finding.notes = {fmt::format("{} is {}, but {}", each.key->key, section().text(each.key->key), first)};
            return;
        }
    }

private:
    struct Dimension {
        const ShapeKey* key;
        Sum jobs, held, held_by_larger;
        Top largest, largest_multinode = {};
    };

    void declare(const ShapeKey& key) {
        const Expr units = key.column / key.per_unit;
        const Expr per_node = units / col::nodes;
        where(that("it held some", "it held none", key.column > 0 && col::nodes > 0));
        if (key.column.index == col::gpus.index)
            where(that("its GPUs were whole", "it had part of a GPU", !col::has_mig_slice && !col::has_gpu_share));
        const Expr held = units * col::elapsed_s;
        Dimension& added = dimensions_.emplace_back(
            Dimension{&key, sum(1), sum(held), sum(when(per_node > key.slack * number(key.key), held, 0)),
                      top(1, {rounded_up(per_node)})});
        where(above("nodes", col::nodes, 1));
        added.largest_multinode = top(1, {rounded_up(per_node)});
    }

    // Jobs often take all of a node's GPUs, and CPU jobs all its cores. The rest is seldom used up.
    bool is_filled_as_a_rule(const ShapeKey& key) const {
        return key.column.index == col::gpus.index ||
               (key.column.index == col::cores.index && section().has("cores_fraction"));
    }

    std::string contradiction(const Dimension& of, const GroupList& groups) const {
        const std::vector<KeptJob> largest = top_of(groups, of.largest, 1);
        if (largest.empty()) return "";
        const KeptJob& job = largest.front();
        const Wide larger = total_of(groups, of.held_by_larger);
        if (larger > 0 && 100 * larger >= least_larger_pct * total_of(groups, of.held))
            return fmt::format("job {} had {} {} on a node", printable(job.id), job.score, of.key->unit);

        const auto reaches = [&](Top top) {
            return
                [&job, top](const Group& user) { return !user[top].empty() && user[top].front().score == job.score; };
        };
        const auto jobs = static_cast<std::int64_t>(total_of(groups, of.jobs));
        const std::int64_t users = std::ranges::count_if(groups, reaches(of.largest));
        const double full = number(of.key->key) * section().number("cores_fraction").value_or(1);
        const bool has_ceiling = is_filled_as_a_rule(*of.key) && real_of(job.score) < full &&
                                 jobs >= least_jobs_for_ceiling && users >= least_users_at_ceiling &&
                                 std::ranges::any_of(groups, reaches(of.largest_multinode));
        if (!has_ceiling) return "";
        return fmt::format("none of {} jobs had more than {} {} on a node, and {} users had exactly that", jobs,
                           job.score, of.key->unit, users);
    }

    std::vector<Dimension> dimensions_;
};

}  // namespace

AlertKind shape_check_kind() {
    return {.flag = "shape-check", .help = "", .title = "", .make = make_alert<ShapeCheck>};
}

void add_shape_checks(std::vector<AlertSection>& alerts) {
    for (std::size_t i = 0, count = alerts.size(); i < count; ++i) {
        AlertSection check{"shape-check", alerts[i].section};
        const auto is_stated = [&](const ShapeKey& key) { return check.section.has(key.key); };
        // A section without a name is of a run without a configuration, which mails nobody.
        if (check.section.name().empty() || check.section.flag("trust_node_shape") ||
            std::ranges::none_of(shape_keys, is_stated))
            continue;
        check.section.set("checked_place", {{fmt::to_string(i)}});
        alerts.push_back(std::move(check));
    }
}

std::optional<std::size_t> section_checked_by(const AlertSection& alert) {
    const auto place = alert.section.number("checked_place");
    return place ? std::optional{static_cast<std::size_t>(*place)} : std::nullopt;
}

}  // namespace sluice
