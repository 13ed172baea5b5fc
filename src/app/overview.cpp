#include "app/overview.hpp"
#include "app/appfile/launch_files.hpp"

namespace sluice {
namespace {

// The places of the columns that `overview_sections` asks for.
enum OverviewPart : std::uint8_t { user_part, unused_part, hours_part, efficiency_part, coverage_part, jobs_part };

std::string headline(const std::vector<Cell>& total, std::string_view unit, bool has_peaks) {
    const std::string remedy = "; --telemetry or Jobstats gives the mean.";
    const std::string held = fmt::format("{} {}-hours held", text_of(total[hours_part]), unit);
    if (total[unused_part].value == Value{}) {
        return held + (has_peaks ? ". Only the peak of GPU use is known" + remedy
                                 : ". None could be measured, and sluice doctor says why.");
    }
    const bool is_whole = text_of(total[coverage_part]) == "100";
    return fmt::format("{}, {} unused: {}% efficient{}.{}", held, text_of(total[unused_part]),
                       text_of(total[efficiency_part]),
                       is_whole ? "" : fmt::format(" in the {}% that was measured", text_of(total[coverage_part])),
                       has_peaks ? " For some jobs only the peak of GPU use is known" + remedy : "");
}

std::string next_steps(const std::string& user, const CommandLine& line, const Terminal& terminal) {
    const std::vector<std::pair<std::string, std::string_view>> steps{
        {"top --by account", "sums by user, account, month, ..."},
        {"jobs -u " + shell_word(printable(user)), "what one user ran"},
        {"JOBID", "how a job did; sluice me gives your own week"},
        {"capacity", "how full the cluster was"},
        {"--help", "alerts, mail and every option"}};
    std::size_t width = 0;
    for (const auto& [command, meaning] : steps) width = std::max(width, width_of(command));
    std::string text =
        terminal.bold(line.inputs.empty() && line.telemetry.empty() ? "Next"
                                                                    : "Next, each with the same input options") +
        "\n";
    for (const auto& [command, meaning] : steps)
        text += fmt::format("  sluice {:<{}}  {}\n", command, width, terminal.dim(meaning));
    return text;
}

}  // namespace

std::vector<AlertSection> overview_sections() {
    std::vector<AlertSection> sections;
    for (const std::string unit : {"GPU", "CPU"}) {
        Section section = kind_of("top").default_section();
        const std::string stem = lower(unit);
        const std::vector<std::string> columns{"unused_" + stem + "_hours", stem + "_hours", stem + "_efficiency_pct",
                                               stem + "_coverage_pct", "jobs"};
        section.set("columns", {columns});
        section.set("sort", {{columns[0], columns[1]}});
        section.set("rows", {{"5"}});
        section.set("report_title", {{"Most Unused " + unit + "-Hours"}});
        sections.push_back({"top", section});
    }
    return sections;
}

void write_overview(std::vector<Finding> findings, const CommandLine& line, const ReportContext& context,
                    const Terminal& terminal, Output& output) {
    const Finding& first = findings.front();
    const std::string jobs = text_of(first.table.total[jobs_part]);
    output.write(
        terminal.paragraph(printable(fmt::format("{} job{} {}{}", jobs, jobs == "1" ? "" : "s", period_text(context),
                                                 first.filters.empty() ? "" : ", with " + first.filters))));
    std::string worst_user;
    for (Finding& finding : findings) {
        Table& table = finding.table;
        const std::vector<Cell> total = std::exchange(table.total, {});
        if (total[hours_part].value == Value{0.0}) continue;
        const std::string_view unit = &finding == &first ? "GPU" : "CPU";
        if (total[hours_part].value == Value{}) {
            output.write(fmt::format("\nThe {}-hours are unknown; save the jobs with AllocTRES.\n", unit));
            continue;
        }
        output.write("\n" + terminal.paragraph(headline(total, unit, finding.has_gpu_peaks)));
        std::erase_if(table.rows, [](const auto& row) { return row[hours_part].value == Value{0.0}; });
        if (table.rows.empty()) continue;
        if (worst_user.empty() && total[unused_part].value != Value{})
            worst_user = text_of(table.rows.front()[user_part]);
        const std::array headers{"User", "Unused", "Held", "Efficiency%", "Measured%", "Jobs"};
        for (std::size_t i = 0; i < headers.size(); ++i)
            table.columns[i] = {table.columns[i].key, headers[i], table.columns[i].kind};
        write_plain_table(table.without({"jobs"}), terminal, output);
    }
    output.write("\n" + next_steps(worst_user.empty() ? "USER" : worst_user, line, terminal));
}

}  // namespace sluice
