#include "report/finding_report.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "report/plain_table.hpp"
#include "report/record_writer.hpp"

namespace sluice {
namespace {

std::string json_list(const std::vector<std::string>& texts) {
    return json_array(texts, [](std::string_view text) { return json_of(text); });
}

void write_json_report(const Finding& finding, Output& output) {
    output.write("{\"alert\":" + json_of(finding.alert));
    output.write(",\"section\":" + json_of(text_or_null(finding.section)));
    output.write(",\"title\":" + json_of(finding.title));
    output.write(",\"cluster\":" + json_of(text_or_null(finding.cluster)));
    output.write(",\"partitions\":" + json_list(finding.partitions));
    output.write(",\"filters\":" + json_of(text_or_null(finding.filters)));
    output.write(",\"unmeasured_jobs\":" + json_of(finding.unmeasured.total()));
    std::vector<std::string> counts;
    for (const Unmeasured reason : finding.unmeasured.reasons())
        counts.push_back(json_of(text_of(reason).word) + ":" + json_of(finding.unmeasured[reason]));
    output.write(",\"unmeasured_by_reason\":{" + join(counts, ",") + "}");
    output.write(",\"notes\":" + json_list(finding.notes));
    output.write(",\"why_empty\":" + json_of(finding.table.rows.empty() ? text_or_null(finding.why_empty) : Datum{}));
    output.write(",\"rows\":");
    write_table_records(finding.table, Format::json, output);
    output.write("}");
}

void write_json(const std::vector<Finding>& findings, const ReportContext& context, Output& output) {
    output.write("{\"start_epoch\":" + json_of(context.period ? Datum{context.period->start} : Datum{}));
    output.write(",\"end_epoch\":" + json_of(context.period ? Datum{context.period->end} : Datum{}));
    output.write(",\"reports\":[");
    for (const Finding& finding : findings) {
        output.write(&finding == &findings.front() ? "\n" : ",\n");
        write_json_report(finding, output);
    }
    output.write("]}\n");
}

// All tables as one, with every key that any of them has.
void write_flat(const std::vector<Finding>& findings, Format format, Output& output) {
    std::vector<std::string> keys{"alert", "section"};
    for (const Finding& finding : findings) {
        for (const Column& column : finding.table.columns) {
            if (!is_listed(keys, column.key)) keys.push_back(column.key);
        }
    }
    RecordWriter writer{format, keys, output};
    for (const Finding& finding : findings) {
        for (const auto& row : finding.table.rows) {
            std::vector<Datum> record{text_or_null(finding.alert), text_or_null(finding.section)};
            record.resize(keys.size());
            for (std::size_t i = 0; i < row.size(); ++i) {
                const auto place = std::find(keys.begin(), keys.end(), finding.table.columns[i].key) - keys.begin();
                record[static_cast<std::size_t>(place)] = datum_of(row[i].value);
            }
            writer.add(record);
        }
    }
    writer.finish();
}

}  // namespace

void write_findings(const std::vector<Finding>& findings, const ReportContext& context, Format format, Output& output) {
    if (format == Format::json) return write_json(findings, context, output);
    if (format == Format::html) return write_page(findings, context, output);
    if (format != Format::text) return write_flat(findings, format, output);
    std::vector<const Finding*> all(findings.size());
    std::transform(findings.begin(), findings.end(), all.begin(), [](const Finding& finding) { return &finding; });
    output.write(framed_text(all, context));
}

}  // namespace sluice
