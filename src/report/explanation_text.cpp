#include <fmt/format.h>

#include <algorithm>

#include <map>
#include "base/text.hpp"
#include "model/quantities.hpp"
#include "model/review.hpp"
#include "model/rounding.hpp"
#include "report/explanation_report.hpp"
#include "report/explanation_verdicts.hpp"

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

std::string on_cluster(const Explanation& job) {
    return job.order.cluster.empty() ? "" : " on " + printable(job.order.cluster);
}

std::string heading(const Explanation& job, const Zone& zone) {
    const auto hours = [](Maybe seconds) { return seconds ? duration_text(*seconds) : "no limit"; };
    return fmt::format(
        "Job {}{}: {}, by {} (account {}) in partition {}\n  {}, started {}, ran {} of {}\n  {}, {} and {} on {}\n",
        printable(job.row.text(col::job_id)), on_cluster(job), excerpt(job.row.text(col::job_name)),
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

void write_job_page(const Explanation& job, const Zone& zone, bool in_full, Output& output) {
    output.write(heading(job, zone) + bar_lines(job.bars) + "\nFigures\n");
    for (const Figure& figure : job.figures) output.write(figure_lines(figure));
    if (!job.verdicts.empty()) output.write("\nAlerts\n" + verdicts_on_job(job, in_full));
    const std::vector<std::string> lines = job.fit.sbatch_lines();
    if (!lines.empty()) output.write(fmt::format("\nA request that would have fitted\n  {}\n", join(lines, "\n  ")));
}

void write_array_block(std::span<const Explanation* const> tasks, Output& output) {
    const Explanation& first = *tasks.front();
    std::map<std::string_view, std::int64_t> counts;
    for (const Explanation* task : tasks)
        counts[task->row.text(col::job_id)] = tasks_in_range(task->row.text(col::job_id));
    std::int64_t total = 0;
    for (const auto& [id, count] : counts) total += count;
    const std::int64_t reruns = std::ssize(tasks) - std::ssize(counts);
    output.write(fmt::format(
        "Array {}{}: {}, by {}; {}{}\n", first.order.number, on_cluster(first), excerpt(first.row.text(col::job_name)),
        shown(first.row.text(col::user)), count_of(total, "task"),
        reruns > 0 ? fmt::format(", and {} that count as tasks below", count_of(reruns, "earlier attempt")) : ""));
    if (!first.verdicts.empty()) output.write("\nAlerts\n" + verdicts_on_tasks(tasks));
    output.write(fmt::format("\nFor one task, type: sluice explain {0}_{1}\nFor the tasks' use, type: sluice {0}\n",
                             first.order.number, first.order.index));
}

}  // namespace

// With all its digits where two would hide the difference.
std::string value_text(const TracedCheck& check) {
    const double rounded = round_to(*check.value, 2);
    return fmt::to_string(rounded == round_to(*check.limit, 2) ? *check.value : rounded);
}

std::string limit_text(const TracedCheck& check) {
    return fmt::format("{:.10g}{}", *check.limit, check.key.empty() ? "" : " (" + check.key + ")");
}

void write_explanation_text(const std::vector<Explanation>& explanations, const std::vector<std::string>& ids,
                            const Zone& zone, bool in_full, Output& output) {
    std::vector<std::vector<const Explanation*>> blocks;
    std::map<std::pair<std::string_view, std::int64_t>, std::size_t> block_of_array;
    for (const Explanation& job : explanations) {
        const Maybe array = job.row[col::array_number];
        const bool is_summed = !in_full && array && is_listed(ids, fmt::to_string(*array));
        const std::size_t block =
            is_summed ? block_of_array.try_emplace({job.order.cluster, *array}, blocks.size()).first->second
                      : blocks.size();
        (block == blocks.size() ? blocks.emplace_back() : blocks[block]).push_back(&job);
    }
    for (const auto& block : blocks) {
        output.write(&block == blocks.data() ? "" : "\n\n");
        if (block.size() == 1) {
            write_job_page(*block.front(), zone, in_full, output);
        } else {
            write_array_block(block, output);
        }
    }
}

}  // namespace sluice
