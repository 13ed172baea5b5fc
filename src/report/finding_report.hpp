// Findings as Job Defense Shield's framed tables, or for programs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/output.hpp"
#include "base/zone.hpp"
#include "model/finding.hpp"
#include "model/selection.hpp"
#include "report/format.hpp"
#include "report/page_data.hpp"

namespace sluice {

struct ReportContext {
    std::optional<Window> period;  // the window, else the span of the input, if it has times
    const Zone& zone;
    bool show_empty = false;  // in text
    std::optional<PageData> page = {};
};

// Empty if there is nothing to show.
std::string framed_text(const std::vector<const Finding*>& findings, const ReportContext& context);

void write_page(const std::vector<Finding>& findings, const ReportContext& context, Output& output);

void write_findings(const std::vector<Finding>& findings, const ReportContext& context, Format format, Output& output);

}  // namespace sluice
