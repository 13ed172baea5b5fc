#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/quantities.hpp"
#include "model/rounding.hpp"
#include "model/table.hpp"
#include "report/review_report.hpp"

namespace sluice {
namespace {

constexpr std::ptrdiff_t most_job_lines = 25;
constexpr std::size_t gauge_width = 20;
constexpr std::size_t most_name_bytes = 30;
constexpr std::size_t most_word_bytes = 20;

struct Gauge {
    std::string_view label;
    Maybe ppm;
    std::string note;
    std::string_view before = {};  // and after the percentage
    std::string_view after = {};
};

std::string gauge_line(const Gauge& gauge, const Terminal& terminal) {
    if (!gauge.ppm) return fmt::format("  {:<10}  {}\n", gauge.label, gauge.note);
    const std::string bar = terminal.bar(ratio(*gauge.ppm, full_ppm), gauge_width);
    return fmt::format("  {:<10}  [{}{}] {:>6}  {}\n", gauge.label, bar,
                       terminal.dim(std::string(gauge_width - width_of(bar), '.')),
                       fmt::format("{}{}{}", gauge.before, percent_text(to_real(*gauge.ppm)), gauge.after), gauge.note);
}

Gauge unknown_gauge(std::string_view label, Unmeasured reason) {
    return {label,
            {},
            fmt::format("unknown: {}", text_of(reason == Unmeasured::none ? Unmeasured::no_data : reason).cause)};
}

// Such as "; n2 at 0%", if one of several nodes or GPUs lags far behind the mean.
std::string laggard_note(const ReviewedJob& job, bool of_gpus, std::int64_t mean_ppm) {
    const Bar* least = nullptr;
    for (const Bar& bar : job.details.bars) {
        if (bar.gpu.has_value() == of_gpus && bar.utilization_ppm &&
            (!least || bar.utilization_ppm < least->utilization_ppm))
            least = &bar;
    }
    const std::int64_t threads =
        of_gpus ? 1
                : std::max<std::int64_t>(1, job.row[col::cores].value_or(1) /
                                                std::max<std::int64_t>(1, job.row[col::whole_cores].value_or(1)));
    if (!least || 2 * threads * *least->utilization_ppm >= mean_ppm || mean_ppm < percent_ppm) return "";
    return fmt::format("; {}{} at {}", shortened(least->node, most_word_bytes),
                       of_gpus ? " GPU " + shortened(*least->gpu, most_word_bytes) : "",
                       percent_text(to_real(Wide{threads} * *least->utilization_ppm)));
}

Gauge time_gauge(const Row& row) {
    const std::string elapsed = row[col::elapsed_s] ? duration_text(*row[col::elapsed_s]) : "unknown";
    const Maybe limit_s = row[col::time_limit_s];
    return {"Time", ppm_of(row[col::elapsed_s], limit_s),
            limit_s ? elapsed + " of " + duration_text(*limit_s) : elapsed};
}

Maybe cpu_time_ppm(const Row& row, Maybe cpu_ms, Col units) {
    return ppm_of(cpu_ms, row[units].value_or(0) * row[col::elapsed_s].value_or(0) * 1000);
}

Gauge cpu_gauge(const JobReview& review) {
    const Row& row = review.job.row;
    const std::int64_t cores = row[col::whole_cores].value_or(0);
    const auto busy = [&](std::int64_t ppm) {
        if (cores == 0) return std::string{"of its cores"};
        return fmt::format("{:.1f} of {} busy", ratio(Wide{ppm} * cores, full_ppm), count_of(cores, "core"));
    };
    if (const Maybe ppm = review.job.cpu_ppm()) return {"CPU", ppm, busy(*ppm) + laggard_note(review.job, false, *ppm)};
    if (review.live.cpu_ms) {
        const Maybe ppm = cpu_time_ppm(row, *review.live.cpu_ms + row[col::total_cpu_ms].value_or(0), col::whole_cores);
        if (ppm) return {"CPU", std::min(*ppm, full_ppm), busy(std::min(*ppm, full_ppm)) + " so far"};
    }
    if (!row[col::cpu_efficiency]) return unknown_gauge("CPU", row.reason(col::cpu_reason));
    return {"CPU", row[col::cpu_efficiency], fmt::format("in doubt ({})", text_of(row.reason(col::cpu_reason)).word),
            "", "?"};
}

Gauge memory_gauge(const JobReview& review) {
    const ReviewedJob& job = review.job;
    const Maybe had = job.row[col::memory_bytes];
    const auto of_peak = [&](std::int64_t used, std::string_view before, std::string_view rest) {
        return Gauge{"Memory", ppm_of(used, had),
                     fmt::format("{}{}{}", bytes_text(used), had > 0 ? " of " + bytes_text(*had) : "", rest), before};
    };
    if (const Maybe used = job.memory_used_bytes()) {
        const Maybe fullest = job.fullest_memory_ppm();
        const bool is_uneven = fullest > ppm_of(used, had).value_or(full_ppm) + 10 * percent_ppm;
        return of_peak(*used, "", is_uneven ? "; one node at " + percent_text(to_real(*fullest)) : " at its peak");
    }
    if (review.live.memory_bytes)
        return of_peak(*std::max(review.live.memory_bytes, job.row[col::steps_memory_bytes]), ">=", " so far");
    if (job.row[col::memory_used_bytes] > 0)
        return of_peak(*job.row[col::memory_used_bytes], ">=", "; not all was sampled");
    return unknown_gauge("Memory", job.details.memory_reason);
}

Gauge gpu_gauge(const ReviewedJob& job) {
    const Maybe ppm = job.gpu_ppm();
    if (!ppm) return unknown_gauge("GPU", job.row.reason(col::gpu_reason));
    if (job.gpu_is_upper_bound()) return {"GPU", ppm, "Slurm records only the peak", "<="};
    return {"GPU", ppm,
            "mean of " + count_of(job.row[col::gpu_units].value_or(1), "GPU") + laggard_note(job, true, *ppm)};
}

Gauge gpu_memory_gauge(const ReviewedJob& job) {
    const Maybe used = job.row[col::gpu_memory_used_bytes];
    Maybe total;
    for (const Bar& bar : job.details.bars) {
        if (bar.gpu && bar.used_bytes == used) keep_min(total, bar.total_bytes);
    }
    return {"GPU memory", ppm_of(used, total),
            fmt::format("{}{} {}", bytes_text(*used), total > 0 ? " of " + bytes_text(*total) : "",
                        job.row[col::gpus] > 1 ? "on the fullest" : "at its peak")};
}

std::string threads_note(const ReviewedJob& job) {
    const Row& row = job.row;
    if (!job.cpu_ppm() || row[col::whole_cores] >= row[col::cores] || row[col::total_cpu_ms] <= 0) return "";
    return fmt::format("  seff shows {} for CPU, since it counts each of the {} hardware threads.\n",
                       percent_text(to_real(*cpu_time_ppm(row, row[col::total_cpu_ms], col::cores))), *row[col::cores]);
}

std::string gauge_lines(const JobReview& review, const Terminal& terminal) {
    const ReviewedJob& job = review.job;
    std::vector<Gauge> gauges{time_gauge(job.row)};
    if (job.row[col::elapsed_s] > 0) {
        gauges.insert(gauges.end(), {cpu_gauge(review), memory_gauge(review)});
        if (job.row[col::gpus] > 0 || job.gpu_ppm()) gauges.push_back(gpu_gauge(job));
        // Slurm has 0 also for a GPU that it cannot see.
        if (job.row[col::gpu_memory_used_bytes] > (job.gpu_ppm() ? -1 : 0)) gauges.push_back(gpu_memory_gauge(job));
    }
    std::string text;
    for (const Gauge& gauge : gauges) text += gauge_line(gauge, terminal);
    for (const std::string& line : job.details.plot) text += "  " + line + "\n";
    return text + threads_note(job);
}

std::string title_line(const ReviewedJob& job) {
    const Row& row = job.row;
    std::string text = "Job " + shortened(row.text(col::job_id), most_name_bytes);
    if (!row.text(col::job_name).empty()) text += " (" + shortened(row.text(col::job_name), most_name_bytes) + ")";
    if (!row.text(col::cluster).empty()) text += " on " + shortened(row.text(col::cluster), most_word_bytes);
    if (!job.state().empty()) text += ": " + shortened(job.state(), most_word_bytes);
    if (job.phase() != Phase::ended || !job.has_started()) return text;
    if (row[col::exit_signal] > 0) return fmt::format("{}, signal {}", text, *row[col::exit_signal]);
    return row[col::exit_code] ? fmt::format("{}, exit code {}", text, *row[col::exit_code]) : text;
}

std::string allocation_line(const ReviewedJob& job) {
    const Row& row = job.row;
    std::vector<std::string> parts;
    const auto add = [&](std::string_view before, Col column) {
        if (!row.text(column).empty())
            parts.push_back(std::string{before} + shortened(row.text(column), most_word_bytes));
    };
    add("User ", col::user);
    add("partition ", col::partition);
    const Maybe cpus = row[col::cores] > 0 ? row[col::cores] : row[col::requested_cores];
    if (cpus > 0) parts.push_back(count_of(*cpus, "CPU"));
    if (row[col::gpus] > 0) {
        const std::string model = shortened(row.text(col::gpu_model), most_word_bytes);
        parts.push_back(count_of(*row[col::gpus], model.empty() ? "GPU" : model + " GPU"));
    }
    if (row[col::nodes] > 1) {
        parts.push_back(count_of(*row[col::nodes], "node"));
    } else if (job.has_started()) {
        add("node ", col::node_list);
    }
    return parts.empty() ? "" : "  " + join(parts, ", ") + "\n";
}

std::string start_line(const JobReview& review, const Zone& zone) {
    const Row& row = review.job.row;
    const bool has_started = review.job.has_started() && row[col::start];
    const Maybe time = has_started ? row[col::start] : row[col::submit];
    std::vector<std::string> parts;
    if (time) parts.push_back((has_started ? "Started " : "Submitted ") + zone.format(*time, "%Y-%m-%d %H:%M"));
    if (const Maybe wait_s = review.job.wait_s())
        parts.back() += fmt::format(
            row[col::eligible] ? fmt::runtime(" after a wait of {}") : fmt::runtime(", {} after it was submitted"),
            duration_text(*wait_s));
    if (review.earlier_runs > 0)
        parts.push_back(fmt::format("the last of {} attempts with this id", review.earlier_runs + 1));
    return parts.empty() ? "" : "  " + join(parts, "; ") + "\n";
}

// Only the first `in_full` of its diagnoses come with their remedies. The sentence has told the very first.
std::string verdict_lines(const JobReview& review, std::size_t in_full, const Terminal& terminal) {
    const Diagnoses& diagnoses = review.job.details.diagnoses;
    std::string text = wrapped(review.sentence, "", terminal);
    std::vector<std::string> others;
    for (std::size_t i = 0; i < diagnoses.size(); ++i) {
        const Diagnosis& each = diagnoses[i];
        if (i >= in_full) {
            others.push_back(fmt::format("{} ({})", text_of(cause_for(each.kind)).phrase, gpu_hours_text(each.gpu_s)));
            continue;
        }
        if (i > 0) text += wrapped(as_sentence(each.clause()), "", terminal);
        text += wrapped(each.remedy(), "", terminal);
    }
    return others.empty() ? text : text + wrapped("It also " + join(others, ", and ") + ".", "", terminal);
}

}  // namespace

std::string shortened(std::string_view text, std::size_t most_bytes) {
    const std::string shown = printable(text);
    return shown.size() <= most_bytes ? shown : std::string{first_characters(shown, most_bytes - 3)} + "...";
}

std::string wrapped(std::string_view text, std::string_view indent, const Terminal& terminal) {
    return Terminal{terminal.width > 0 ? terminal.width : 80}.paragraph(text, indent);
}

std::string percent_text(double ppm) {
    const double percent = ppm / percent_ppm;
    return fmt::format("{:.{}f}%", percent, percent > 0 && percent < 9.95 ? 1 : 0);
}

std::string request_text(std::string_view heading, const std::vector<std::string>& lines) {
    // Not indented, since sbatch ignores an indented #SBATCH.
    return lines.empty() ? "" : fmt::format("\n{}\n{}\n", heading, join(lines, "\n"));
}

std::string job_review_text(const JobReview& review, const Zone& zone, const Terminal& terminal) {
    const std::string head =
        terminal.bold(title_line(review.job)) + "\n" + allocation_line(review.job) + start_line(review, zone);
    const std::string gauges = review.job.has_started() ? gauge_lines(review, terminal) : "";
    const std::string request = request_text(
        review.doubles ? "Next time, try twice as much:" : "Next time, this would be enough:", review.sbatch);
    const auto text_with = [&](std::string_view gap, std::size_t in_full) {
        return fmt::format("{}{}{}{}{}{}", head, gauges.empty() ? "" : gap, gauges, gap,
                           verdict_lines(review, in_full, terminal), request);
    };
    std::size_t in_full = review.job.details.diagnoses.size();
    std::string text = text_with("\n", in_full);
    // The empty lines go before any remedy does.
    while (in_full > 0 && std::ranges::count(text, '\n') > most_job_lines) text = text_with("", in_full--);
    return text;
}

}  // namespace sluice
