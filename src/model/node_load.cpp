#include "model/node_load.hpp"

#include <utility>

#include "model/host_list.hpp"

namespace sluice {
namespace {

// Accounting does not say how a job's cores were spread, so they are taken to be spread evenly.
template <class Visit>
bool for_each_share(const Job& job, Visit visit) {
    const Maybe nodes = count_hosts(job.node_list);
    if (!job.ran() || !job.start || nodes <= 0) return false;
    const std::int64_t thousandths = std::max<std::int64_t>(1, 1000 * job.cores.value_or(1) / *nodes);
    std::string key{job.cluster};
    return for_each_host(job.node_list, [&](std::string_view node) {
        key.resize(job.cluster.size());
        visit(key.append(1, '\0').append(node), thousandths, *nodes);
    });
}

}  // namespace

void NodeLoad::add(const Job& job) {
    for_each_share(job, [&](const std::string& node, std::int64_t thousandths, std::int64_t /*nodes*/) {
        std::vector<Change>& changes = changes_[node];
        changes.insert(changes.end(), {{*job.start, thousandths}, {job.run_end(), -thousandths}});
    });
}

void NodeLoad::merge(NodeLoad&& other) {
    for (const auto& [node, more] : other.changes_)
        changes_[node].insert(changes_[node].end(), more.begin(), more.end());
}

void NodeLoad::finish() {
    for (auto& [node, all] : changes_) {
        std::vector<Change> changes = std::move(all);
        std::sort(changes.begin(), changes.end());
        std::vector<Stretch>& stretches = stretches_[node];
        stretches.push_back({0, 0, 0});
        std::int64_t load = 0;
        for (const auto& [time, change] : changes) {
            const Stretch last = stretches.back();
            if (last.start != time)
                stretches.push_back({time, 0, last.earlier + last.per_core * static_cast<double>(time - last.start)});
            load += change;
            stretches.back().per_core = load > 0 ? 1 / static_cast<double>(load) : 0;
        }
    }
}

double NodeLoad::share_of_run(const Job& job, double from_s, double to_s) const {
    const auto elapsed_s = static_cast<double>(*job.elapsed_s);
    double share = 0;
    const bool has_nodes =
        for_each_share(job, [&](const std::string& node, std::int64_t thousandths, std::int64_t nodes) {
            const std::vector<Stretch>& stretches = stretches_.at(node);
            const auto span_s = static_cast<double>(job.run_end() - *job.start);
            const auto integral = [&](double run_s) {
                const double time = static_cast<double>(*job.start) + run_s * span_s / elapsed_s;
                const Stretch& at = *(
                    std::partition_point(stretches.begin() + 1, stretches.end(),
                                         [&](const Stretch& each) { return static_cast<double>(each.start) <= time; }) -
                    1);
                return at.earlier + at.per_core * (time - static_cast<double>(at.start));
            };
            share += (integral(to_s) - integral(from_s)) * static_cast<double>(thousandths) / span_s /
                     static_cast<double>(nodes);
        });
    return has_nodes ? share : -1;
}

}  // namespace sluice
