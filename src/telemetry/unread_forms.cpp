#include "telemetry/unread_forms.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "telemetry/nvidia_smi/smi_columns.hpp"

namespace sluice {
namespace {

constexpr std::string_view amd_remedy =
    "on each node, log with amd-smi metric --usage --power --mem-usage --csv --watch 30 >> \"$(hostname -s).csv\"";

// What nvidia-smi writes in place of its rows.
constexpr auto smi_failures = std::to_array<std::string_view>({"NVIDIA-SMI has failed", "Failed to initialize NVML"});

struct UnreadForm {
    std::string_view start;  // of some line, folded
    std::string_view part;   // of the same line
    std::string_view name;
    std::string_view remedy;
};

constexpr auto unread_forms = std::to_array<UnreadForm>({
    {"gpupidtype", "", "nvidia-smi pmon", nvidia_remedy},
    {"date", "gpupidtype", "nvidia-smi pmon", nvidia_remedy},
    {"time", "gpupidtype", "nvidia-smi pmon", nvidia_remedy},
    {"nvsmilog", "", "nvidia-smi -q", nvidia_remedy},
    {"nvidiasmilog", "", "nvidia-smi -q -x", nvidia_remedy},
    {"entity", "gputl", "dcgmi dmon", nvidia_remedy},
    {"entity", "gract", "dcgmi dmon", nvidia_remedy},
    {"entity", "smact", "dcgmi dmon", nvidia_remedy},
    {"device", "gpuuse", "rocm-smi", amd_remedy},
    {"rocmsystemmanagementinterface", "", "rocm-smi", amd_remedy},
    {"gfxactivity", "", "amd-smi without --csv", amd_remedy},
});

// Its `xcp` column numbers a card's partitions.
bool lists_amd_partitions(std::string_view head) {
    if (!contains(head, "xcp") && !contains(head, "XCP")) return false;
    std::vector<std::string_view> cells;
    std::size_t place = 0;
    while (!head.empty()) {
        const std::string_view line = take_line(head);
        split(line, std::string(1, smi::delimiter_of(line)), cells);
        if (place > 0 && place < cells.size() && parse_digits(bare(cells[place])) > 0) return true;
        for (std::size_t each = 1; each < cells.size(); ++each) {
            if (equal_ignoring_case(bare(cells[each]), "xcp")) place = each;
        }
    }
    return false;
}

// As `nvidia-smi dmon -o DT` writes one: "20260310 12:00:00 0 40 ...".
bool is_dmon_row(std::string_view line) {
    const std::string_view date = take_until(line, ' ');
    line = trim(line);
    return date.size() == 8 && parse_digits(date) && take_until(line, ' ').size() == 8 && !contains(line, ",") &&
           is_digit(line.empty() ? ' ' : line.back());
}

// Empty if the line does not show it.
std::string what_line_shows(std::string_view line) {
    std::vector<std::string_view> cells;
    split(line, std::string(1, smi::delimiter_of(line)), cells);
    if (std::ranges::any_of(cells, [](std::string_view cell) { return folded(cell).starts_with("jobid"); }))
        return "holds accounting records, not telemetry; give it to --input";
    if (is_dmon_row(line)) {
        return "holds rows of nvidia-smi dmon without their header; copy the two lines that start with # from the log "
               "before it to its top";
    }
    const auto is_figure = [](std::string_view cell) { return !bare(cell).empty() && is_digit(bare(cell)[0]); };
    if (std::ranges::count_if(cells, is_figure) < 2) return "";
    return fmt::format("has rows such as {} and no header that sluice knows; {}", excerpt(line),
                       advice_to_name_columns(cells.size()));
}

}  // namespace

std::string advice_to_name_columns(std::size_t count) {
    return fmt::format(
        "name its {} columns in the configuration, in order and as nvidia-smi does, such as "
        "\"telemetry-fields: timestamp,index,utilization.gpu\"",
        count);
}

std::string why_not_telemetry(std::string_view head) {
    std::string_view first;
    while (!head.empty()) {
        const std::string_view line = trim(take_line(head));
        if (first.empty()) first = line;
        if (std::string why = what_line_shows(line); !why.empty()) return why;
    }
    if (std::ranges::any_of(smi_failures, [&](std::string_view failure) { return first.starts_with(failure); })) {
        return fmt::format("holds an error of nvidia-smi in place of samples, {}; make nvidia-smi work on that node",
                           excerpt(first));
    }
    if (contains(first, "is not a valid field to query"))
        return fmt::format("holds an error of nvidia-smi in place of samples, {}; {}", excerpt(first), nvidia_remedy);
    return fmt::format("is not telemetry in a form that sluice reads (it starts {}); {}", excerpt(first),
                       nvidia_remedy);
}

void refuse_unread_form(std::string_view file, std::string_view head) {
    if (lists_amd_partitions(head)) {
        fail(
            "{} is amd-smi's log of a partitioned card, whose activity is not that of one partition; save the scrapes "
            "of AMD's Device Metrics Exporter instead",
            file);
    }
    if (smi::has_header_with_figures(head)) return;
    while (!head.empty()) {
        const std::string line = folded(take_line(head));
        for (const UnreadForm& form : unread_forms) {
            if (line.starts_with(form.start) && contains(line, form.part))
                fail("{} is the output of {}, which sluice does not read; {}", file, form.name, form.remedy);
        }
    }
}

}  // namespace sluice
