// One line of the text that Prometheus exporters serve or `promtool tsdb dump` prints, and what its labels say.
// Everything here is a view into the line.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/numbers.hpp"
#include "base/words.hpp"

namespace sluice {

struct Exposed {
    std::string_view name;
    std::string_view labels;  // without the braces
    double number = 0;
    std::string_view time;  // empty if there is none
};

// `name{k="v"} 1 [TIME]`, `name 1 [TIME]` or `{__name__="name", k="v"} 1 TIME`. The labels are not looked into.
std::optional<Exposed> parse_sample(std::string_view line);

// The quick way to the number and the time, for a line that ends as in ` 12.5 1770000000000\n` or ` 12\n`. It removes
// that from `lines`, after which 32 bytes must be readable.
inline std::optional<Exposed> take_usual_end(std::string_view& lines) {
    static constexpr std::array<double, 8> powers_of_ten{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7};
    const char* at = lines.data();
    const DigitRun whole{at + 1};
    if (*at != ' ' || whole.length() == 0) return std::nullopt;
    Exposed end{{}, {}, static_cast<double>(whole.value()), {}};
    at += 1 + whole.length();
    if (*at == '.') {
        const DigitRun fraction{at + 1};
        if (fraction.length() == 0) return std::nullopt;
        // Both are exact, so their quotient is the nearest double, as from_chars would give it.
        const double scale = powers_of_ten[fraction.length()];
        end.number = (end.number * scale + static_cast<double>(fraction.value())) / scale;
        at += 1 + fraction.length();
    }
    if (*at == ' ') {
        if ((non_digits(digit_values(word_at(at + 1))) | non_digits(digit_values(word_at(at + 6)))) != 0)
            return std::nullopt;
        end.time = {at + 1, 13};
        at += 14;
    }
    if (*at != '\n') return std::nullopt;
    lines = {at + 1, lines.data() + lines.size()};
    return end;
}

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
