// One line of the text that Prometheus exporters serve or `promtool tsdb dump` prints, and what its labels say.
// Everything here is a view into the line.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/numbers.hpp"
#include "base/swar.hpp"

namespace sluice {

struct Exposed {
    std::string_view name;
    std::string_view labels;  // without the braces
    double number = 0;
    std::string_view time;  // empty if there is none
};

// `name{k="v"} 1 [TIME]`, `name 1 [TIME]` or `{__name__="name", k="v"} 1 TIME`. The labels are not looked into.
std::optional<Exposed> parse_sample(std::string_view line);

// The name at the start of a line that may be no sample. Empty unless labels or a blank follow it.
std::string_view metric_name_in(std::string_view line);

// The quick way to the number and the time, for a line that ends as in ` 12.5 1770000000000\n` or ` 12\n`.
class UsualEnd {
public:
    // 32 bytes past the line's end must be readable.
    explicit UsualEnd(const char* at) : whole_{at + 1}, fraction_{at + 2 + whole_.length()} {
        if (*at != ' ' || whole_.length() == 0) return;
        at += 1 + whole_.length();
        has_fraction_ = *at == '.' && fraction_.length() > 0;
        if (has_fraction_) at += 1 + fraction_.length();
        if (*at == ' ' &&
            (non_digits(digit_values(word_at(at + 1))) | non_digits(digit_values(word_at(at + 6)))) == 0) {
            time_ = {at + 1, 13};
            at += 14;
        }
        if (*at == '\n') next_line_ = at + 1;
    }

    // Null if the line ends in another way.
    const char* next_line() const { return next_line_; }
    std::string_view time() const { return time_; }

    double number() const {
        static constexpr std::array<double, 8> powers_of_ten{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
        const auto whole = static_cast<double>(whole_.value());
        if (!has_fraction_) return whole;
        // Both are exact, so their quotient is the nearest double, as from_chars would give it.
        const double scale = powers_of_ten[fraction_.length()];
        return (whole * scale + static_cast<double>(fraction_.value())) / scale;
    }

private:
    DigitRun whole_, fraction_;
    bool has_fraction_ = false;
    std::string_view time_;
    const char* next_line_ = nullptr;
};

// Each exporter's spelling of a label under one name. Escapes are left in: no value that matters has any.
struct Labels {
    std::string_view index, minor_number, device, instance, partition, partition_type, uuid;
    std::string_view host, target;
    std::string_view job, step, task, cgroup;
    std::string_view pod, pod_namespace, exported_pod, exported_namespace;
    std::string_view card, bus_id, serial, joined_uuid, joined_instance, manager;
    std::string_view tile, engines, location, kubernetes_node;  // Intel's
    bool is_foreign = false;  // about something else than a GPU or a Slurm job, whatever the metric's name

    // As node_key gives it. Empty if the labels name none.
    std::string node() const;
    // The index, "index.instance" under MIG, else the UUID or the bus id. Empty if the labels name no GPU.
    std::string gpu_key() const;
    // What CEEMS calls the GPU: its UUID, or an AMD card's serial number, and its instance. Empty without them.
    std::string shared_name() const;
    // The N of /dev/nvidiaN.
    Maybe gpu_minor() const;
    // The job of which a cgroup series is the total. Empty for a step, a task, or a cgroup that is no job's.
    std::string_view cgroup_job() const;
    // It names no job or user, and so an error that it carries is about them all.
    bool is_of_all_cgroups() const;
    // treydock's exporter counts the page cache as RSS under cgroup v2, where Slurm's jobs live in a systemd scope.
    bool has_cache_in_rss() const;
    // An AMD partition's utilization and power are its whole card's on partition 0, and 0 or absent on the others.
    bool is_amd_partition() const;
};

// Some labels mean different things to different exporters, which the name of the `metric` tells apart.
std::optional<Labels> parse_labels(std::string_view text, std::string_view metric = {});

}  // namespace sluice
