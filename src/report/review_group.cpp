#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "model/quantities.hpp"
#include "model/rounding.hpp"
#include "report/plain_table.hpp"
#include "report/review_report.hpp"

namespace sluice {
namespace {

constexpr std::size_t most_title_bytes = 30;
constexpr std::size_t most_odd_causes = 7;
constexpr std::size_t most_names_listed = 12;
constexpr std::size_t most_names_advised = 3;

constexpr std::array<std::string_view, all_measures.size()> measure_labels{"Wait",   "Time", "CPU",
                                                                           "Memory", "GPU",  "GPU memory"};

std::string measure_text(const GroupReview& group, GroupMeasure measure, double value) {
    switch (measure) {
        case GroupMeasure::wait:
        case GroupMeasure::time: return duration_text(round_even(value));
        case GroupMeasure::cpu: return percent_text(value);
        case GroupMeasure::gpu: return (group.gpu_is_upper_bound ? "<=" : "") + percent_text(value);
        default: return bytes_text(round_even(value));
    }
}

std::string had_text(const GroupReview& group, GroupMeasure measure) {
    if (measure == GroupMeasure::time && group.time_limit_s) return duration_text(*group.time_limit_s);
    if (measure == GroupMeasure::cpu && group.cores) return count_of(*group.cores, "CPU");
    if (measure == GroupMeasure::memory && group.memory_bytes) return bytes_text(*group.memory_bytes);
    return measure == GroupMeasure::gpu && group.gpus > 0 ? count_of(*group.gpus, "GPU") : "";
}

std::string states_text(const std::map<std::string, std::int64_t, std::less<>>& states) {
    constexpr std::size_t most_states = 8;
    std::vector<std::pair<std::string, std::int64_t>> in_order{states.begin(), states.end()};
    std::stable_sort(in_order.begin(), in_order.end(),
                     [](const auto& a, const auto& b) { return a.second > b.second; });
    std::vector<std::string> parts;
    std::int64_t others = 0;
    for (const auto& [state, count] : in_order) {
        if (parts.size() < most_states) {
            parts.push_back(
                fmt::format("{} {}", count, state.empty() ? "without a state" : shortened(state, most_title_bytes)));
        } else {
            others += count;
        }
    }
    if (others > 0) parts.push_back(fmt::format("{} in other states", others));
    return join(parts, ", ");
}

std::string measure_lines(const GroupReview& group) {
    const auto line = [](const auto&... cells) {
        const std::string text = fmt::format("{:<10} {:>7} {:>7} {:>7} {:>9} {:>7}  {}", cells...);
        return fmt::format("  {}\n", without_padding(text));
    };
    std::string text;
    for (const GroupMeasure measure : all_measures) {
        const Distribution& values = group[measure];
        const std::string had = had_text(group, measure);
        const bool is_lacking = !had.empty() && group[GroupMeasure::time].jobs > 0;
        if (values.jobs == 0 && !is_lacking) continue;
        const auto cell = [&](double value) { return values.jobs > 0 ? measure_text(group, measure, value) : "--"; };
        text += line(measure_labels.at(static_cast<std::size_t>(measure)), cell(to_real(values.least)),
                     cell(values.median), cell(values.p95), cell(to_real(values.greatest)), values.jobs, had);
    }
    return text.empty() ? "" : "\n" + line("", "Least", "Median", "95th", "Greatest", "Tasks", "Had") + text;
}

std::string outlier_line(const GroupReview& group, const Outlier& job) {
    const double median = group[job.measure].median;
    const std::string_view label = job.measure == GroupMeasure::time
                                       ? (to_real(job.value) > median ? "ran longest" : "ran shortest")
                                   : job.measure == GroupMeasure::memory ? "used most memory"
                                   : job.measure == GroupMeasure::cpu    ? "used least CPU"
                                                                         : "used least GPU";
    return fmt::format("  {} {}: {}, against a median of {}\n", shortened(job.id, most_title_bytes), label,
                       measure_text(group, job.measure, to_real(job.value)), measure_text(group, job.measure, median));
}

std::string odd_task_lines(const GroupReview& group) {
    constexpr std::size_t most_id_bytes = 40;
    std::string text;
    std::size_t lines = 0;
    for (const auto& [cause, sample] : group.causes) {
        if (!group.is_odd(cause) || ++lines > most_odd_causes) continue;
        std::string ids;
        std::size_t shown = 0;
        for (; shown < sample.ids.size() && (shown == 0 || ids.size() + sample.ids[shown].size() < most_id_bytes);
             ++shown)
            ids += (shown == 0 ? "" : " ") + shortened(sample.ids[shown], most_id_bytes);
        const bool has_more =
            shown < sample.ids.size() || (std::ssize(sample.ids) < sample.count && !contains(ids, "["));
        text += fmt::format("  {} {}: {}{}\n", sample.count, text_of(cause).phrase, ids, has_more ? " ..." : "");
    }
    for (const Outlier& job : group.outliers) text += outlier_line(group, job);
    return text.empty() ? "" : "\nOdd tasks\n" + text;
}

std::string diagnosis_lines(const GroupReview& group) {
    std::string text;
    for (const auto& [kind, tasks] : group.diagnoses) {
        text += fmt::format("  {} {} ({}); see sluice {}\n", tasks.count, text_of(cause_for(kind)).phrase,
                            gpu_hours_text(tasks.gpu_s), shortened(tasks.first_id, most_title_bytes));
    }
    return text.empty() ? "" : "\nDiagnoses\n" + text;
}

std::string array_request_heading(const GroupReview& group) {
    const bool is_over = group.count_with(Cause::pending) + group.count_with(Cause::running) == 0;
    if (group.doubles) return "Next time, try this. It doubles what ran out, since the real need is unknown:";
    return is_over ? "Next time, this would be enough for every task:" : "This would be enough for the tasks so far:";
}

std::string name_of_group(const GroupReview& group, bool with_cluster) {
    const std::string name = group.name.empty() ? "(no name)" : shortened(group.name, most_title_bytes);
    return with_cluster ? name + " on " + shortened(group.cluster, most_title_bytes) : name;
}

void write_names_table(std::span<const GroupReview> groups, bool with_cluster, const Terminal& terminal,
                       Output& output) {
    std::vector<PlainLine> lines;
    for (const GroupReview& group : groups) {
        const auto median = [&](GroupMeasure measure) {
            return group[measure].jobs > 0 ? measure_text(group, measure, group[measure].median) : "--";
        };
        const bool has_count = is_problem(group.cause) && group.count_with(group.cause) < group.jobs;
        lines.push_back({{name_of_group(group, with_cluster), fmt::to_string(group.jobs), median(GroupMeasure::wait),
                          median(GroupMeasure::time), median(GroupMeasure::cpu), median(GroupMeasure::memory),
                          median(GroupMeasure::gpu),
                          (has_count ? fmt::format("{} ", group.count_with(group.cause)) : "") +
                              std::string{text_of(group.cause).phrase}}});
    }
    const std::vector<PlainColumn> columns{{"Name"},      {"Jobs", true},   {"Wait", true, 1}, {"Time", true},
                                           {"CPU", true}, {"Memory", true}, {"GPU", true},     {"Finding"}};
    write_aligned(
        columns, [&](const auto& visit) { std::for_each(lines.begin(), lines.end(), visit); }, terminal, output);
}

// A range of tasks is asked for by its array's number.
std::string example_id(const GroupReview& group) {
    const std::string& id = group.causes.at(group.cause).ids.front();
    return shortened(id.substr(0, id.find("_[")), most_title_bytes);
}

std::string advice_lines(const GroupReview& group, bool with_cluster, const Terminal& terminal) {
    std::string text =
        fmt::format("\n{}; for example, sluice {}{}\n", terminal.bold(name_of_group(group, with_cluster)),
                    with_cluster ? "-M " + shortened(group.cluster, most_title_bytes) + " " : "", example_id(group));
    text += wrapped(group.sentence, "  ", terminal);
    std::vector<std::string_view> options;
    for (std::string_view line : group.sbatch) {
        if (line.starts_with("#SBATCH ")) {
            take_until(line, ' ');
            options.push_back(take_until(line, ' '));
        } else {
            options.emplace_back("and no GPU");
        }
    }
    std::stable_partition(options.begin(), options.end(),
                          [](std::string_view option) { return option.starts_with("--"); });
    if (options.empty()) return text;
    if (group.diagnoses.contains(Diagnosis::Kind::idle_end)) options.emplace_back("if it ends with its GPU work");
    return text + wrapped(fmt::format("{}: {}", group.doubles ? "Try" : "Enough", join(options, " ")), "  ", terminal);
}

}  // namespace

std::string array_review_text(const GroupReview& review, const Terminal& terminal) {
    const std::string title =
        fmt::format("Array {}{}{}: {}{}", *review.array,
                    review.name.empty() ? "" : " (" + shortened(review.name, most_title_bytes) + ")",
                    review.cluster.empty() ? "" : " on " + shortened(review.cluster, most_title_bytes),
                    review.may_have_more ? "at least " : "", count_of(review.jobs, "task"));
    const std::string earlier =
        review.earlier_runs > 0 ? fmt::format("; {} left out", count_of(review.earlier_runs, "earlier attempt")) : "";
    return terminal.bold(title) + "\n" + wrapped(states_text(review.states) + earlier, "  ", terminal) +
           measure_lines(review) + odd_task_lines(review) + diagnosis_lines(review) + "\n" +
           wrapped(review.sentence, "", terminal) + request_text(array_request_heading(review), review.sbatch);
}

void write_name_reviews(std::span<const GroupReview> reviews, const std::string& title, const Terminal& terminal,
                        Output& output) {
    std::map<std::string, std::int64_t, std::less<>> states;
    std::int64_t jobs = 0;
    bool with_cluster = false;
    for (const GroupReview& group : reviews) {
        for (const auto& [state, count] : group.states) states[state] += count;
        jobs += group.jobs;
        with_cluster |= group.cluster != reviews.front().cluster;
    }
    output.write(terminal.bold(fmt::format("{}: {}", title, count_of(jobs, "job"))) + "\n");
    if (reviews.empty()) return;
    const std::size_t listed = std::min(reviews.size(), most_names_listed);
    output.write(wrapped(states_text(states), "  ", terminal) + "\nMedians by job name, the largest first\n");
    write_names_table(reviews.first(listed), with_cluster, terminal, output);
    if (listed < reviews.size())
        output.write(fmt::format("and {}; --format csv has them all\n",
                                 count_of(std::ssize(reviews.subspan(listed)), "more name")));
    std::size_t advised = 0;
    for (const GroupReview& group : reviews) {
        if (is_problem(group.cause) && advised++ < most_names_advised)
            output.write(advice_lines(group, with_cluster, terminal));
    }
}

}  // namespace sluice
