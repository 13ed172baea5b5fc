#include <fmt/format.h>

#include <algorithm>

#include "model/quantities.hpp"
#include "model/rounding.hpp"
#include "report/explanation_report.hpp"

namespace sluice {
namespace {

constexpr std::int64_t bar_width = 20;

std::string shown(std::string_view text) {
    return text.empty() ? "?" : printable(text);
}

std::string gib(Wide bytes) {
    return fmt::format("{:.1f} GiB", ratio(bytes, gibibyte));
}

std::string counted(Maybe count, std::string_view noun) {
    return count ? count_of(*count, noun) : fmt::format("? {}s", noun);
}

std::string heading(const Explanation& job, const Zone& zone) {
    const auto hours = [](Maybe seconds) {
        return seconds ? fmt::format("{:.1f} h", ratio(*seconds, hour_s)) : "no limit";
    };
    const std::string cluster = job.order.cluster.empty() ? "" : " on " + printable(job.order.cluster);
    return fmt::format(
        "Job {}{}: {}, by {} (account {}) in partition {}\n  {}, started {}, ran {} of {}\n  {}, {} and {} on {}\n",
        printable(job.row.text(col::job_id)), cluster, excerpt(job.row.text(col::job_name)),
        shown(job.row.text(col::user)), shown(job.row.text(col::account)), shown(job.row.text(col::partition)),
        shown(job.row.text(col::state)), job.row[col::start] ? zone.iso(*job.row[col::start]) : "?",
        hours(job.row[col::elapsed_s].value_or(0)), hours(job.row[col::time_limit_s]),
        counted(job.row[col::nodes], "node"), counted(job.row[col::cores], "core"), counted(job.row[col::gpus], "GPU"),
        shown(job.row.text(col::node_list)));
}

std::string drawn(Maybe ppm) {
    if (!ppm) return fmt::format("[{:^{}}]       ", "unknown", bar_width);
    const auto full = static_cast<std::size_t>((std::min(*ppm, full_ppm) * bar_width + full_ppm / 2) / full_ppm);
    return fmt::format("[{:.<{}}] {:5.1f}%", std::string(full, '#'), bar_width, ratio(*ppm, percent_ppm));
}

std::string label_of(const Bar& bar) {
    const std::string unit = bar.gpu ? "GPU " + printable(*bar.gpu) : "CPU";
    return bar.node.empty() ? unit + (bar.gpu ? "" : ", all nodes") : printable(bar.node) + " " + unit;
}

std::string bar_lines(const std::vector<Bar>& bars) {
    std::size_t width = 0;
    for (const Bar& bar : bars) width = std::max(width, label_of(bar).size());
    std::string text =
        bars.empty() ? ""
                     : fmt::format("\n{:<{}}{:<{}}Peak memory\n", "Use", width + 4, "Mean utilization", bar_width + 11);
    for (const Bar& bar : bars) {
        const bool has_share = bar.used_bytes && bar.total_bytes > 0;
        const std::string memory =
            drawn(has_share ? Maybe{saturated(Wide{*bar.used_bytes} * full_ppm / *bar.total_bytes)} : Maybe{});
        const std::string sizes =
            !bar.used_bytes ? "" : gib(*bar.used_bytes) + (has_share ? " of " + gib(*bar.total_bytes) : "");
        text += fmt::format("  {}\n", trim(fmt::format("{:<{}}  {}  {}  {}", label_of(bar), width,
                                                       drawn(bar.utilization_ppm), memory, sizes)));
    }
    return text;
}

std::string figure_lines(const Figure& figure) {
    const bool is_gpu = figure.name.starts_with("gpu");
    const bool is_share = figure.name.ends_with("_pct");
    const std::string_view label =
        is_share ? (is_gpu ? "GPU utilization" : "CPU efficiency") : (is_gpu ? "GPU memory" : "Memory");
    const std::string coverage = figure.coverage_pct ? fmt::format(", coverage {:.0f}%", *figure.coverage_pct) : "";
    if (!figure.value) return fmt::format("  {:<16} unknown{}\n  {:<16} {}\n", label, coverage, "", figure.formula);
    const std::string value = is_share ? fmt::format("{}{:.1f}%", figure.is_upper_bound ? "<=" : "", *figure.value)
                                       : gib(static_cast<Wide>(*figure.value));
    return fmt::format("  {:<16} {} from {}{}\n  {:<16} = {}\n", label, value, figure.source, coverage, "",
                       figure.formula);
}

std::string verdict_lines(const Verdict& verdict, bool in_full) {
    const std::string name = verdict.section.empty() ? "--" + verdict.alert : printable(verdict.section);
    const std::string outcome = verdict.is_flagged     ? "FLAGGED"
                                : verdict.of_job.group ? "not flagged, though the job counts"
                                                       : "not flagged";
    std::string text =
        fmt::format("  {}: {}{}\n", name, outcome, verdict.has_letter ? "; the user is due an email" : "");
    for (const Trace* trace : {&verdict.of_job, &verdict.of_user}) {
        for (const TracedCheck& check : trace->checks) {
            if (in_full || &check == verdict.deciding() || check.is_for_mail ||
                (verdict.is_flagged && !check.key.empty()))
                text += fmt::format("      {}: {}\n",
                                    check.is_for_mail          ? "email"
                                    : trace == &verdict.of_job ? "job"
                                                               : "user",
                                    printable(text_of(check)));
        }
    }
    return text;
}

}  // namespace

std::string text_of(const TracedCheck& check) {
    if (!check.value || !check.limit) return (check.passed ? "true that " : "not true that ") + check.subject;
    // With all its digits where two would hide the difference.
    const double spec = round_to(*check.value, 2);
    const double value = spec == round_to(*check.limit, 2) ? *check.value : spec;
    return fmt::format("{} {} is {}{} {:.10g}{}", check.subject, value, check.passed ? "" : "not ", check.relation,
                       *check.limit, check.key.empty() ? "" : " (" + check.key + ")");
}

void write_explanation_text(const Explanation& explanation, const Zone& zone, bool in_full, Output& output) {
    output.write(heading(explanation, zone) + bar_lines(explanation.bars) + "\nFigures\n");
    for (const Figure& figure : explanation.figures) output.write(figure_lines(figure));
    output.write(explanation.verdicts.empty() ? "" : "\nAlerts\n");
    for (const Verdict& verdict : explanation.verdicts) output.write(verdict_lines(verdict, in_full));
    const std::vector<std::string> lines = explanation.fit.sbatch_lines();
    if (!lines.empty()) output.write(fmt::format("\nA request that would have fitted\n  {}\n", join(lines, "\n  ")));
}

}  // namespace sluice
