#include <array>

#include <fmt/format.h>
#include "model/rounding.hpp"
#include "report/explanation_report.hpp"
#include "report/record_writer.hpp"

namespace sluice {
namespace {

// Each value is JSON already.
std::string object(std::initializer_list<std::pair<std::string_view, std::string>> members) {
    std::string json;
    for (const auto& [key, value] : members)
        json.append(json.empty() ? "{\"" : ",\"").append(key).append("\":").append(value);
    return json + "}";
}

std::string json(std::string_view text) {
    return json_of(text_or_null(text));
}

std::string json(Maybe number) {
    return json_of(number_or_null(number));
}

std::string json(std::optional<double> number) {
    return json_of(number ? Datum{*number} : Datum{});
}

std::string flag(bool value) {
    return json_of(value);
}

std::string figure_json(const Figure& figure) {
    return object({{"name", json(figure.name)},
                   {"value", json(figure.value)},
                   {"is_upper_bound", flag(figure.is_upper_bound)},
                   {"source", json(figure.source)},
                   {"formula", json(figure.formula)},
                   {"coverage_pct", json(figure.coverage_pct)}});
}

std::string bar_json(const Bar& bar) {
    const auto pct = bar.utilization_ppm ? std::optional{ratio(*bar.utilization_ppm, percent_ppm)} : std::nullopt;
    return object({{"node", json(bar.node)},
                   {"gpu", bar.gpu ? json_of(*bar.gpu) : "null"},
                   {"utilization_pct", json(pct)},
                   {"memory_used_bytes", json(bar.used_bytes)},
                   {"memory_total_bytes", json(bar.total_bytes)}});
}

std::string check_json(const TracedCheck& check) {
    return object({{"subject", json(check.subject)},
                   {"value", json(check.value)},
                   {"relation", json(check.relation)},
                   {"limit", json(check.limit)},
                   {"key", json(check.key)},
                   {"passed", flag(check.passed)},
                   {"decides_email", flag(check.is_for_mail)}});
}

std::string verdict_json(const Verdict& verdict) {
    return object({{"alert", json(verdict.alert)},
                   {"section", json(verdict.section)},
                   {"counted", flag(verdict.of_job.group.has_value())},
                   {"flagged", flag(verdict.is_flagged)},
                   {"email_due", flag(verdict.has_letter)},
                   {"decided_by", verdict.deciding() ? check_json(*verdict.deciding()) : "null"},
                   {"job_checks", json_array(verdict.of_job.checks, check_json)},
                   {"user_checks", json_array(verdict.of_user.checks, check_json)}});
}

// Programs read this wording in `decided_by`, so it does not follow the text's.
std::string failure_text(const TracedCheck& check) {
    if (!check.value || !check.limit) return "not true that " + check.subject;
    return fmt::format("{} {} is not {} {}", check.subject, value_text(check), check.relation, limit_text(check));
}

std::string job_json(const Explanation& job) {
    return object({{"cluster", json(job.order.cluster)},
                   {"job_id", json(job.row.text(col::job_id))},
                   {"job_name", json(job.row.text(col::job_name))},
                   {"user", json(job.row.text(col::user))},
                   {"partition", json(job.row.text(col::partition))},
                   {"state", json(job.row.text(col::state))},
                   {"start_epoch", json(job.row[col::start])},
                   {"elapsed_seconds", json(job.row[col::elapsed_s])},
                   {"figures", json_array(job.figures, figure_json)},
                   {"use", json_array(job.bars, bar_json)},
                   {"verdicts", json_array(job.verdicts, verdict_json)},
                   {"sbatch", json_array(job.fit.sbatch_lines(), [](const std::string& line) { return json(line); })}});
}

}  // namespace

void write_explanation_records(const std::vector<Explanation>& explanations, Format format, Output& output) {
    if (format == Format::json) return output.write(json_array(explanations, job_json) + "\n");
    if (format == Format::jsonl) {
        for (const Explanation& job : explanations) output.write(job_json(job) + "\n");
        return;
    }
    RecordWriter writer{
        format,
        {"cluster", "job_id", "user", "alert", "section", "counted", "flagged", "email_due", "decided_by"},
        output};
    for (const Explanation& job : explanations) {
        for (const Verdict& verdict : job.verdicts) {
            const std::string reason = verdict.deciding() ? failure_text(*verdict.deciding()) : "";
            writer.add(std::array{text_or_null(job.order.cluster), text_or_null(job.row.text(col::job_id)),
                                  text_or_null(job.row.text(col::user)), text_or_null(verdict.alert),
                                  text_or_null(verdict.section), Datum{verdict.of_job.group.has_value()},
                                  Datum{verdict.is_flagged}, Datum{verdict.has_letter}, text_or_null(reason)});
        }
    }
    writer.finish();
}

}  // namespace sluice
