#include "alerts/commands/capacity_hours.hpp"

#include <algorithm>
#include <set>

namespace sluice {

void HeldTime::add(const HeldTime& other, bool is_own) {
    all_s += other.all_s;
    if (!is_own) return;
    own_s += other.own_s;
    measured_s += other.measured_s;
    used_ms += other.used_ms;
    bounded_s += other.bounded_s;
    memory_measured_s += other.memory_measured_s;
    fitting_s.resize(std::max(fitting_s.size(), other.fitting_s.size()));
    for (std::size_t size = 0; size < other.fitting_s.size(); ++size) fitting_s[size] += other.fitting_s[size];
    waits_s.insert(waits_s.end(), other.waits_s.begin(), other.waits_s.end());
}

HardwareChoice hardware_chosen_by(const Selection& asked) {
    return {[&nodes = asked.filter.nodes](std::string_view node) {
                return nodes.empty() || std::binary_search(nodes.begin(), nodes.end(), node);
            },
            [&names = asked.partitions](std::string_view name) { return names.empty() || is_listed(names, name); },
            [&models = asked.filter.gpu_models](std::string_view model) {
                const auto is_it = [&](const std::string& each) { return equal_ignoring_case(each, model); };
                return models.empty() || std::any_of(models.begin(), models.end(), is_it);
            }};
}

CapacityRows::CapacityRows(const CapacityInput& input, const CapacityGrouping& grouping, const NodePools& pools,
                           CountedClusters clusters, Window span)
    : input_{input}, grouping_{grouping}, pools_{pools}, clusters_{std::move(clusters)} {
    if (!grouping.calendar) add_hardware(0, span);
    for (std::int64_t time = span.start; grouping.calendar && time < span.end;) {
        const Calendar::Period period = grouping.calendar->at(time);
        const std::int64_t end = std::min(span.end, grouping.calendar->midnight(period.next_day));
        add_hardware(period.first_day, {time, end});
        time = end;
    }
}

void CapacityRows::add_hardware(std::int64_t first_day, Window span) {
    std::map<std::uint32_t, Wide> seconds;  // by pool
    pools_.for_each_stretch(span, [&](std::uint32_t pool, Window part, std::int64_t units) {
        seconds[pool] += Wide{units} * (part.end - part.start);
    });
    for (const auto& entry : seconds) {
        const Pool& pool = pools_[entry.first];
        if (!pool.is_chosen || !clusters_.contains(pool.cluster)) continue;
        const auto add_to = [&](CapacityHours& hours) {
            hours.total_s += entry.second;
            hours.down_s += pool.is_down ? entry.second : 0;
            const CountedCluster& cluster = clusters_.at(pool.cluster);
            hours.lacks_jobs |= input_.hides_jobs || (pools_.resource() == Resource::gpu &&
                                                      cluster.has_jobs_beside_gpus && !cluster.has_jobs_with_gpus);
            hours.lacks_events |= !input_.inventory.at(pool.cluster).knows_events_in(span);
        };
        const std::vector<CapacityKey> keys = keys_of(pool, first_day);
        has_shared |= keys.size() > 1;
        for (const CapacityKey& key : keys) add_to(rows[key]);
        add_to(total);
    }
}

void CapacityRows::add(const PoolJobs& jobs) {
    const Pool& pool = pools_[jobs.pool];
    if (!pool.is_listed) return add_unlisted(jobs);
    const std::string& partition = jobs.key.partition;
    const auto is_theirs = [&](const std::string& name) { return renamed(name) == partition; };
    if ((grouping_.by_partition || !input_.asked.partitions.empty()) && is_asked_for(partition) &&
        std::none_of(pool.partitions.begin(), pool.partitions.end(), is_theirs))
        moved_s += jobs.held.own_s;
    if (!pool.is_chosen) return;
    const auto add_to = [&](CapacityHours& hours, bool is_own) {
        hours.held.add(jobs.held, is_own);
        hours.down_s -= pool.is_down ? jobs.held.all_s : 0;
    };
    for (const CapacityKey& key : keys_of(pool, jobs.key.first_day))
        add_to(rows[key], grouping_.by_partition ? key.partition == partition : is_asked_for(partition));
    add_to(total, is_asked_for(partition));
}

void CapacityRows::add_unlisted(const PoolJobs& jobs) {
    if (!pools_[jobs.pool].is_chosen || !is_asked_for(jobs.key.partition) ||
        !hardware_chosen_by(input_.asked).has_gpu_model(jobs.key.gpu_model) || jobs.held.own_s == 0)
        return;
    const auto is_theirs = [&](const auto& entry) { return entry.second.name == jobs.key.cluster; };
    const bool has_inventory = std::any_of(clusters_.begin(), clusters_.end(), is_theirs);
    for (CapacityHours* hours : {&rows[grouped(jobs.key)], &total}) {
        if (has_inventory) {
            hours->unlisted_s += jobs.held.own_s;
        } else {
            hours->held.add(jobs.held, true);
            hours->lacks_inventory = true;
        }
    }
}

CapacityKey CapacityRows::grouped(const CapacityKey& key) const {
    return {grouping_.by_cluster ? key.cluster : "", grouping_.by_partition ? key.partition : "",
            grouping_.by_gpu_model ? lower(key.gpu_model) : "", key.first_day};
}

const std::string& CapacityRows::renamed(const std::string& partition) const {
    const auto renaming = input_.asked.partition_renamings.find(partition);
    return renaming == input_.asked.partition_renamings.end() ? partition : renaming->second;
}

bool CapacityRows::is_asked_for(const std::string& renamed_partition) const {
    const std::vector<std::string>& asked = input_.asked.partitions;
    const auto is_it = [&](const std::string& name) { return renamed(name) == renamed_partition; };
    return asked.empty() || std::any_of(asked.begin(), asked.end(), is_it);
}

std::vector<CapacityKey> CapacityRows::keys_of(const Pool& pool, std::int64_t first_day) const {
    std::set<CapacityKey> keys;
    const std::string& cluster = clusters_.at(pool.cluster).name;
    for (const std::string& partition : pool.partitions) {
        if (is_asked_for(renamed(partition)))
            keys.insert(grouped({cluster, renamed(partition), pool.gpu_model, first_day}));
    }
    if (keys.empty()) keys.insert(grouped({cluster, "", pool.gpu_model, first_day}));
    return {keys.begin(), keys.end()};
}

}  // namespace sluice
