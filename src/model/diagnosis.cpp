#include "model/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "base/zone.hpp"
#include "model/measured_job.hpp"
#include "model/quantities.hpp"
#include "model/rounding.hpp"
#include "model/stall.hpp"

namespace sluice {
namespace {

using DiagnosisKind = Diagnosis::Kind;
using JobEnding = ProfiledJob::Ending;

constexpr std::int64_t least_diagnosed_s = 1200;
constexpr std::int64_t slack_gpu_ppm = 60 * percent_ppm;
constexpr std::int64_t full_cores_ppm = 90 * percent_ppm;
constexpr std::int64_t busy_gpu_ppm = 80 * percent_ppm;
constexpr std::int64_t little_sm_ppm = 30 * percent_ppm;
// Half a core is a program at work, and not a shell that waits.
constexpr std::int64_t working_millicores = 500;

bool has_worked(const GpuProfile& gpu) {
    return std::ranges::any_of(gpu.bins, &GpuBin::has_work);
}

class ProfileScan {
public:
    ProfileScan(const JobProfile& profile, const ProfiledJob& run)
        : bins_{profile.whole},
          run_{run},
          gpus_{std::ssize(bins_.gpus)},
          working_gpus_{std::ranges::count_if(bins_.gpus, has_worked)},
          from_s_{bins_.start_s + profile.idle_head_s.value_or(0)},
          until_s_{bins_.end_s - profile.idle_tail_s.value_or(0)} {}

    bool shows_work() const { return working_gpus_ > 0 && from_s_ <= until_s_; }

    std::optional<Diagnosis> idle_start() const { return idle(DiagnosisKind::idle_start, bins_.start_s, from_s_); }
    std::optional<Diagnosis> idle_end() const {
        return run_.ending == JobEnding::interrupted ? std::nullopt
                                                     : idle(DiagnosisKind::idle_end, until_s_, bins_.end_s);
    }

    // A GPU that was not sampled when the others were may have worked just then.
    std::optional<Diagnosis> some_idle_gpus() const {
        std::int64_t sampled_s = 0;
        for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
            const auto is_sampled = [&](const GpuProfile& gpu) { return gpu.bins.at(bin).utilization_ppm.has_value(); };
            if (std::ranges::none_of(bins_.gpus, is_sampled)) continue;
            if (std::ranges::all_of(bins_.gpus,
                                    [&](const GpuProfile& gpu) { return is_sampled(gpu) || has_worked(gpu); })) {
                sampled_s += bins_.until_s(bin) - bins_.from_s(bin);
            } else if (bins_.until_s(bin) - bins_.from_s(bin) == bins_.step_s) {
                return std::nullopt;
            }
        }
        const std::int64_t idle_gpus = gpus_ - working_gpus_;
        if (idle_gpus == 0 || sampled_s < least_diagnosed_s || 10 * sampled_s < 9 * run_s()) return std::nullopt;
        return Diagnosis{DiagnosisKind::some_idle_gpus, idle_gpus * sampled_s, sampled_s, idle_gpus, gpus_};
    }

    std::optional<Diagnosis> starved_gpus() const {
        return most_of_the_work(DiagnosisKind::starved_gpus, [&](const GpuBin& gpu, const JobBin& job) {
            return gpu.utilization_ppm >= percent_ppm && std::max(gpu.utilization_ppm, gpu.sm_ppm) < slack_gpu_ppm &&
                   has_full_cores(job);
        });
    }

    // An exporter's activity can stick at 0 under load, so that much is not believed.
    std::optional<Diagnosis> low_sm() const {
        return most_of_the_work(DiagnosisKind::low_sm, [](const GpuBin& gpu, const JobBin& /*job*/) {
            return gpu.utilization_ppm >= busy_gpu_ppm && gpu.sm_ppm > 0 &&
                   std::max(gpu.sm_ppm, gpu.tensor_ppm) < little_sm_ppm;
        });
    }

private:
    std::int64_t run_s() const { return bins_.end_s - bins_.start_s; }

    std::optional<Diagnosis> idle(DiagnosisKind kind, std::int64_t from_s, std::int64_t until_s) const {
        const std::int64_t span_s = until_s - from_s;
        if (span_s < std::clamp(run_s() / 10, least_diagnosed_s, hour_s)) return std::nullopt;
        Diagnosis diagnosis{kind, gpus_ * span_s, span_s, gpus_, gpus_};
        for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
            if (bins_.from_s(bin) >= from_s && bins_.until_s(bin) <= until_s)
                keep_max(diagnosis.busy_millicores, bins_.job[bin].busy_millicores);
        }
        return diagnosis;
    }

    // Without a profile of the cores, their mean must prove it even if they were full whenever the GPUs were not at
    // work.
    bool has_full_cores(const JobBin& bin) const {
        if (bin.busy_millicores)
            return run_.whole_cores > 0 && *bin.busy_millicores * 1000 >= run_.whole_cores * full_cores_ppm;
        return run_.cpu_ppm &&
               (full_ppm - *run_.cpu_ppm) * run_s() <= (full_ppm - full_cores_ppm) * (until_s_ - from_s_);
    }

    // If `is_so` holds for more than half of the time between the first work and the last, on the GPUs that worked.
    template <class Predicate>
    std::optional<Diagnosis> most_of_the_work(DiagnosisKind kind, Predicate is_so) const {
        Wide found_s = 0;
        Wide utilization = 0;
        Wide sm = 0;
        for (const GpuProfile& gpu : bins_.gpus) {
            for (std::size_t bin = 0; bin < bins_.size(); ++bin) {
                const GpuBin& each = gpu.bins.at(bin);
                // The mean of a bin that reaches into the idle start or end says little about the work.
                const std::int64_t length_s =
                    std::min(until_s_, bins_.until_s(bin)) - std::max(from_s_, bins_.from_s(bin));
                if (10 * length_s < 9 * (bins_.until_s(bin) - bins_.from_s(bin)) || !is_so(each, bins_.job[bin]))
                    continue;
                found_s += length_s;
                utilization += Wide{length_s} * *each.utilization_ppm;
                sm += Wide{length_s} * each.sm_ppm.value_or(0);
            }
        }
        const std::int64_t span_s = saturated(found_s / working_gpus_);
        if (span_s < least_diagnosed_s || 2 * span_s <= until_s_ - from_s_) return std::nullopt;
        const Wide lost = kind == DiagnosisKind::low_sm ? utilization - sm : found_s * full_ppm - utilization;
        return Diagnosis{kind,
                         saturated(lost / full_ppm),
                         span_s,
                         working_gpus_,
                         gpus_,
                         saturated(utilization / found_s),
                         saturated(sm / found_s)};
    }

    const ProfileBins& bins_;
    const ProfiledJob& run_;
    std::int64_t gpus_, working_gpus_;
    std::int64_t from_s_, until_s_;  // of its GPU work
};

std::optional<Diagnosis> stall_of(const JobProfile& profile, const ProfiledJob& run) {
    if (run.ending == JobEnding::completed) return std::nullopt;
    const Stall stall = find_stall(profile, run.nodes, usual_stall_s);
    if (stall.verdict != Stall::Verdict::stalled || profile.whole.end_s - stall.until_s > least_diagnosed_s)
        return std::nullopt;
    const std::int64_t gpus = std::ssize(profile.whole.gpus);
    return Diagnosis{DiagnosisKind::stalled, gpus * stall.length_s(), stall.length_s(), gpus, gpus};
}

std::string fact_of(const Diagnosis& diagnosis) {
    const bool is_one = diagnosis.gpus == 1;
    const std::string gpus =
        fmt::format("its {}GPU{}", diagnosis.gpus < diagnosis.all_gpus ? "working " : "", is_one ? "" : "s");
    const std::string span = duration_text(diagnosis.span_s);
    const double busy_pct = ratio(diagnosis.utilization_ppm, percent_ppm);
    switch (diagnosis.kind) {
        case DiagnosisKind::idle_start: return fmt::format("{} sat idle for the first {}", gpus, span);
        case DiagnosisKind::idle_end: return fmt::format("{} sat idle for the last {}", gpus, span);
        case DiagnosisKind::some_idle_gpus:
            return fmt::format("only {} of its {} GPUs worked", diagnosis.all_gpus - diagnosis.gpus,
                               diagnosis.all_gpus);
        case DiagnosisKind::starved_gpus:
            return fmt::format("{} {} only {:.0f}% busy while its cores were full", gpus, is_one ? "was" : "were",
                               busy_pct);
        case DiagnosisKind::low_sm:
            return fmt::format("{} read {:.0f}% busy, but SM activity was only {:.0f}%", gpus, busy_pct,
                               ratio(diagnosis.sm_ppm, percent_ppm));
        default: return fmt::format("{} read busy but showed no work for the last {}", gpus, span);
    }
}

}  // namespace

std::string as_sentence(std::string clause) {
    if (clause.front() >= 'a' && clause.front() <= 'z') clause.front() = static_cast<char>(clause.front() - 'a' + 'A');
    return clause + ".";
}

std::string gpu_hours_text(std::int64_t gpu_s) {
    return fmt::format("{:.1f} GPU-hours", ratio(gpu_s, hour_s));
}

std::string Diagnosis::clause() const {
    return fmt::format("{} ({})", fact_of(*this), gpu_hours_text(gpu_s));
}

std::string Diagnosis::remedy() const {
    const bool has_idle_cores = busy_millicores && busy_millicores < working_millicores;
    switch (kind) {
        case Kind::idle_start:
            return has_idle_cores ? "Find what it waits for at the start, such as a download, and do that before."
                                  : "Prepare its input in a job without GPUs, and chain the two with --dependency.";
        case Kind::idle_end:
            if (!busy_millicores)
                return "End the job with its GPU work, and run any later steps in a job without GPUs.";
            return has_idle_cores ? "End the job with its work: look for a sleep, an open shell or a stuck process."
                                  : "Move its last steps to a job without GPUs, and chain the two with --dependency.";
        case Kind::some_idle_gpus:
            return fmt::format("Ask for {}, or start the program so that it uses all {}.",
                               count_of(all_gpus - gpus, "GPU"), all_gpus);
        case Kind::starved_gpus: return "Give it more cores and data loaders, or move work from the cores to the GPU.";
        case Kind::low_sm: return "Give it larger batches, or run it on a smaller GPU or a part of one.";
        default: return "Look at the end of its output for a rank that failed or waits for the others.";
    }
}

ProfiledJob ProfiledJob::of(const MeasuredJob& job) {
    const Job& record = job.record();
    ProfiledJob run{record.state.phase != Phase::ended ? Ending::none
                    : record.state.name == "COMPLETED" ? Ending::completed
                    : record.may_have_rerun()          ? Ending::interrupted
                                                       : Ending::stopped,
                    record.nodes.value_or(1), job.whole_cores()};
    if (const TimeUse* cpu = job.cpu(); cpu && cpu->units > 0)
        run.cpu_ppm = saturated(Wide{cpu->used_ms} * 1000 / cpu->units / *record.elapsed_s);
    return run;
}

Diagnoses diagnose(const JobProfile& profile, const ProfiledJob& run) {
    const ProfileScan job{profile, run};
    Diagnoses found;
    const auto add = [&](const std::optional<Diagnosis>& diagnosis) {
        if (diagnosis) found.push_back(*diagnosis);
    };
    if (!job.shows_work()) return found;
    add(stall_of(profile, run));
    // A job that is still running may yet use what it holds.
    if (run.ending == JobEnding::none) return found;
    if (found.empty()) add(job.low_sm());
    for (const auto& each : {job.idle_start(), job.idle_end(), job.some_idle_gpus(), job.starved_gpus()}) add(each);
    std::ranges::sort(found, {}, [](const Diagnosis& each) { return std::pair{-each.gpu_s, each.kind}; });
    return found;
}

Diagnoses diagnose(const MeasuredJob& job) {
    const JobProfile* profile = job.profile();
    return profile && job.record().doubt() == Unmeasured::none ? diagnose(*profile, ProfiledJob::of(job)) : Diagnoses{};
}

const Diagnosis* find_diagnosis(const Diagnoses& diagnoses, Diagnosis::Kind kind) {
    const auto found = std::ranges::find(diagnoses, kind, &Diagnosis::kind);
    return found == diagnoses.end() ? nullptr : &*found;
}

}  // namespace sluice
