// One line of the text that Prometheus exporters serve or `promtool tsdb dump` prints, and what its labels say.
// Everything here is a view into the line.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/numbers.hpp"

namespace sluice {

struct Exposed {
    std::string_view name;
    std::string_view labels;  // without the braces
    double number = 0;
    std::string_view time;  // empty if there is none
};

// `name{k="v"} 1 [TIME]`, `name 1 [TIME]` or `{__name__="name", k="v"} 1 TIME`. The labels are not looked into.
std::optional<Exposed> parse_sample(std::string_view line);

// Each exporter's spelling of a label under one name. Escapes are left in: no value that matters has any.
struct Labels {
    std::string_view index, minor_number, device, instance, partition, uuid;
    std::string_view host, target;
    std::string_view job, step, task, cgroup;
    std::string_view pod, pod_namespace, exported_pod, exported_namespace;

    // The index, "index.instance" under MIG, else the UUID. Empty if the labels name no GPU.
    std::string gpu_key() const;
    // The N of /dev/nvidiaN.
    Maybe gpu_minor() const;
    // The job of which a cgroup series is the total. Empty for a step, a task, or a cgroup that is no job's.
    std::string_view cgroup_job() const;
};

std::optional<Labels> parse_labels(std::string_view text);

}  // namespace sluice
