#include "telemetry/unread_forms.hpp"

#include <array>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"
#include "telemetry/nvidia_smi/smi_columns.hpp"

namespace sluice {
namespace {

constexpr std::string_view nvidia_remedy =
    "log with nvidia-smi --query-gpu=timestamp,index,uuid,utilization.gpu,memory.used,memory.total --format=csv -l 30";
constexpr std::string_view amd_remedy = "log with amd-smi metric --usage --power --mem-usage --csv --watch 30";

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

}  // namespace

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
