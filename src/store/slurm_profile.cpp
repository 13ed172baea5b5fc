#include "store/slurm_profile.hpp"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "model/quantities.hpp"
#include "store/hdf5.hpp"

namespace sluice {
namespace {

// Slurm versions order the members differently, and only newer ones have the last two.
enum Member : std::uint8_t { elapsed_s, epoch_s, cpu_s, rss_kib, gpu_pct, gpu_mib, members };
constexpr std::array<const char*, members> member_names{"ElapsedTime", "EpochTime",      "CPUTime",
                                                        "RSS",         "GPUUtilization", "GPUMemMB"};
using Row = std::array<double, members>;

// Slurm writes its codes for "no value" as huge numbers.
bool is_value(double value) {
    return value >= 0 && value < 4e12;
}

std::int64_t scaled(double value, std::int64_t unit) {
    return is_value(value) ? nearest(value * static_cast<double>(unit)) : 0;
}

template <class Visit>
void for_each_row(const Hdf5Handle& table, const std::string& name, Visit visit) {
    const Hdf5Handle stored = table.hold(H5Dget_type(table.id()));
    const Hdf5Handle wanted = table.hold(H5Tcreate(H5T_COMPOUND, sizeof(Row)));
    for (std::size_t member = 0; member < members; ++member) {
        if (H5Tget_member_index(stored.id(), member_names[member]) >= 0) {
            table.check(H5Tinsert(wanted.id(), member_names[member], member * sizeof(double), H5T_NATIVE_DOUBLE));
        } else if (member < gpu_pct) {
            fail("{} is not a Slurm task profile: a table lacks {}", name, member_names[member]);
        }
    }
    const hsize_t total = table.rows();
    if (total > max_profile_rows) fail("{} has a task with more than the limit of {} rows", name, max_profile_rows);
    const Hdf5Handle in_file = table.hold(H5Dget_space(table.id()));
    std::vector<Row> rows;
    for (hsize_t start = 0; start < total; start += rows.size()) {
        const hsize_t count = std::min<hsize_t>(total - start, 4000);
        rows.assign(count, Row{});
        const Hdf5Handle in_memory = table.hold(H5Screate_simple(1, &count, nullptr));
        table.check(H5Sselect_hyperslab(in_file.id(), H5S_SELECT_SET, &start, nullptr, &count, nullptr));
        table.check(H5Dread(table.id(), wanted.id(), in_memory.id(), in_file.id(), H5P_DEFAULT, rows.data()));
        std::for_each(rows.begin(), rows.end(), visit);
    }
}

void add_task(const Hdf5Handle& table, const std::string& name, ProfiledStep& step) {
    Maybe peak_bytes;
    std::int64_t gpu_peak_bytes = 0;
    Maybe before_s;
    std::int64_t gpu_busy_ms = 0;
    std::int64_t gpu_known_s = 0;
    std::int64_t all_s = 0;
    const auto add = [](Maybe sum, std::int64_t value) { return saturated(Wide{sum.value_or(0)} + value); };
    for_each_row(table, name, [&](const Row& row) {
        const std::int64_t time_s = scaled(row[epoch_s], 1);
        if (time_s == 0) return;
        const std::int64_t span_s =
            before_s ? std::max<std::int64_t>(0, time_s - *before_s) : scaled(row[elapsed_s], 1);
        if (!before_s) step.period_s = std::max(step.period_s, span_s);
        ++step.samples;
        keep_max(before_s, time_s);
        keep_min(step.first_s, time_s);
        keep_max(step.last_s, time_s);
        step.cpu_ms = add(step.cpu_ms, scaled(row[cpu_s], 1000));
        all_s += span_s;
        if (is_value(row[gpu_pct])) {
            gpu_known_s += span_s;
            gpu_busy_ms += span_s * scaled(std::min(row[gpu_pct], 100.0), 10);
        }
        keep_max(peak_bytes, scaled(row[rss_kib], 1024));
        gpu_peak_bytes = std::max(gpu_peak_bytes, scaled(row[gpu_mib], mebibyte));
    });
    if (!peak_bytes) return;
    step.peak_bytes = add(step.peak_bytes, *peak_bytes);
    // Rows without a value are taken at the mean of the others. Without GPU memory, the GPU counts as not seen.
    if (gpu_known_s == 0) return;
    step.gpu_busy_ms = add(step.gpu_busy_ms, saturated(Wide{gpu_busy_ms} * all_s / gpu_known_s));
    step.gpu_peak_bytes = add(step.gpu_peak_bytes, gpu_peak_bytes);
}

void add_nodes(const Hdf5Handle& nodes, const std::string& step_name, const std::string& name, Profile& profile) {
    for (const std::string& node_name : nodes.names()) {
        ProfiledStep& step = profile.steps.emplace_back();
        step.step = step_name;
        step.node = node_name;
        const Hdf5Handle node = nodes.child(node_name);
        if (!node.has("Tasks")) continue;
        const Hdf5Handle tasks = node.child("Tasks");
        for (const std::string& task : tasks.names()) add_task(tasks.child(task), name, step);
    }
}

}  // namespace

Profile read_profile(const std::string& path, const std::string& name) {
    const auto lock = lock_hdf5();
    const Hdf5Handle file = Hdf5Handle::open(path, name);
    const std::string stem = std::filesystem::path{name}.stem();
    std::string_view rest = stem;
    const bool is_merged = file.has("Steps");
    if (is_merged && equal_ignoring_case(rest.substr(0, 4), "job_")) rest.remove_prefix(4);
    Profile profile{std::string{take_until(rest, '_')}, {}};
    if (!parse_digits(profile.job) || is_merged != rest.empty()) {
        fail("{}: a Slurm profile's job is known only from its name, which must be JOB_STEP_NODE.h5 or job_JOB.h5",
             name);
    }
    if (!is_merged) {
        add_nodes(file, lower(take_until(rest, '_')), name, profile);
        return profile;
    }
    const Hdf5Handle steps = file.child("Steps");
    for (const std::string& step : steps.names()) add_nodes(steps.child(step).child("Nodes"), step, name, profile);
    return profile;
}

}  // namespace sluice
