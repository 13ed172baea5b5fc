#include "model/profile_plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "model/measured_job.hpp"
#include "model/quantities.hpp"

namespace sluice {
namespace {

char mark_of(Maybe ppm) {
    if (!ppm) return '?';
    return ppm < percent_ppm ? '_' : ppm < full_ppm / 3 ? '.' : ppm < 2 * full_ppm / 3 ? '=' : '#';
}

// The mean over the GPUs that did, or did not, ever work. It is unknown in a bin in which one of them is.
std::string gpu_marks(const ProfileBins& bins, Maybe GpuBin::*measure, std::optional<bool> have_worked = {}) {
    std::vector<const GpuProfile*> gpus;
    for (const GpuProfile& gpu : bins.gpus) {
        if (!have_worked || std::ranges::any_of(gpu.bins, &GpuBin::has_work) == have_worked) gpus.push_back(&gpu);
    }
    std::string marks;
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
        Maybe sum = gpus.empty() ? Maybe{} : 0;
        bool has_work = false;
        for (const GpuProfile* gpu : gpus) {
            const GpuBin& each = gpu->bins.at(bin);
            sum = sum && each.*measure ? Maybe{*sum + *(each.*measure)} : Maybe{};
            has_work |= each.has_work && measure == &GpuBin::utilization_ppm;
        }
        marks += mark_of(sum ? Maybe{std::max(*sum / std::ssize(gpus), has_work ? percent_ppm : 0)} : Maybe{});
    }
    return marks;
}

std::string core_marks(const ProfileBins& bins, std::int64_t whole_cores) {
    std::string marks;
    for (const JobBin& bin : bins.job)
        marks += mark_of(bin.busy_millicores && whole_cores > 0 ? Maybe{*bin.busy_millicores * 1000 / whole_cores}
                                                                : Maybe{});
    return marks;
}

bool has_marks(const std::string& marks) {
    return marks.find_first_not_of('?') != std::string::npos;
}

}  // namespace

std::vector<std::string> plot_of(const JobProfile& profile, const Diagnoses& diagnoses, std::int64_t whole_cores) {
    using Series = std::pair<std::string_view, std::string>;
    const ProfileBins& bins = profile.whole;
    const auto leads = [&](Diagnosis::Kind kind) { return !diagnoses.empty() && diagnoses.front().kind == kind; };
    Series first{"GPU use", gpu_marks(bins, &GpuBin::utilization_ppm)};
    Series second{"CPU use", core_marks(bins, whole_cores)};
    if (leads(Diagnosis::Kind::some_idle_gpus)) {
        first = {"Used GPUs", gpu_marks(bins, &GpuBin::utilization_ppm, true)};
        second = {"Other GPUs", gpu_marks(bins, &GpuBin::utilization_ppm, false)};
    } else if (leads(Diagnosis::Kind::stalled)) {
        second = {"Tensor use", gpu_marks(bins, &GpuBin::tensor_ppm)};
    } else if (leads(Diagnosis::Kind::low_sm) || !has_marks(second.second)) {
        second = {"SM use", gpu_marks(bins, &GpuBin::sm_ppm)};
    }
    // The last bin can be too short to hold a sample, which is no gap.
    const bool is_cut = bins.size() > 1 && 2 * (bins.end_s - bins.from_s(bins.size() - 1)) < bins.step_s;
    const std::size_t width = bins.size() - (is_cut && first.second.back() == '?' ? 1 : 0);
    const auto line = [&](const Series& series, std::string_view note) {
        if (!has_marks(series.second)) return fmt::format("{:{}}  {}", "", width + 14, note);
        return fmt::format("{:<10}  |{}|  {}", series.first, series.second.substr(0, width), note);
    };
    const bool has_gap =
        first.second.find('?') < width || (has_marks(second.second) && second.second.find('?') < width);
    return {
        line(first, fmt::format("over {}{}", duration_text(bins.end_s - bins.start_s), has_gap ? "; ? unknown" : "")),
        line(second, "_ idle  . low  = half  # high")};
}

std::string diagnosis_tag(const MeasuredJob& job) {
    const JobProfile* profile = job.profile();
    if (!profile) return "";
    const Diagnoses diagnoses = diagnose(job);
    std::string text = fmt::format("\nJob {}, from its start to {}:\n\n", job.record().id.text(),
                                   job.record().state.phase == Phase::ended ? "its end" : "now");
    for (const std::string& line : plot_of(*profile, diagnoses, job.whole_cores())) text += "  " + line + "\n";
    for (const Diagnosis& each : diagnoses)
        text += fmt::format("\n{}\n{}\n", as_sentence(each.clause()), each.remedy());
    return text;
}

}  // namespace sluice
