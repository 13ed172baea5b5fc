#include "report/metrics.hpp"

#include <fmt/format.h>

#include <cmath>

#include "report/valid_text.hpp"

namespace sluice {
namespace {

void append_metric_label(std::string& text, std::string_view name, std::string_view value) {
    constexpr std::size_t most_label_bytes = 200;
    text.append(text.empty() ? "" : ",").append(name).append("=\"");
    for (const char c : valid_text(value, most_label_bytes)) {
        if (c == '\\' || c == '"') text += '\\';
        text += c;
    }
    text += '"';
}

}  // namespace

void Metrics::add(const Gauge& gauge, const MetricLabels& labels) {
    if (!std::isfinite(gauge.value)) return;
    std::string text;
    append_metric_label(text, "run", run_);
    for (const MetricLabels* list : {&labels, &gauge.labels}) {
        for (const auto& [name, value] : *list) {
            // To Prometheus, an empty label is none.
            if (!value.empty()) append_metric_label(text, name, value);
        }
    }
    Family& family = families_[gauge.name];
    family.help = gauge.help;
    // Two long names can be alike once they are cut.
    if (!family.series.emplace(text, gauge.value).second) ++left_out_;
}

void Metrics::add_row(const std::vector<Gauge>& gauges, const MetricLabels& labels) {
    row_series_ += gauges.size();
    if (row_series_ > most_row_series) {
        left_out_ += gauges.size();
        return;
    }
    for (const Gauge& gauge : gauges) add(gauge, labels);
}

std::string Metrics::finish() {
    add({"run_series_left_out", "Series that were left out for their number, or for repeating another's labels.",
         static_cast<double>(left_out_)});
    std::string text;
    for (const auto& [name, family] : families_) {
        text += fmt::format("# HELP sluice_{0} {1}\n# TYPE sluice_{0} gauge\n", name, family.help);
        for (const auto& [labels, value] : family.series)
            text += fmt::format("sluice_{}{{{}}} {}\n", name, labels, value);
    }
    return text;
}

}  // namespace sluice
