#include "report/html.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace sluice {
namespace {

#include "report/page_assets.inc"

}  // namespace

std::string html_text(std::string_view text) {
    std::string safe;
    for (const char c : printable(text)) {
        if (contains("&<>\"'", {&c, 1})) {
            safe += fmt::format("&#{};", static_cast<int>(c));
        } else {
            safe += c;
        }
    }
    return safe;
}

std::string html_page_start(std::string_view title) {
    return fmt::format(R"html(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<title>{0}</title><style>{1}</style></head><body>
<h1>{0}</h1>
)html",
                       html_text(title), page_style);
}

std::string html_views(std::string_view json) {
    return fmt::format("<script type=\"application/json\" id=\"data\">{}</script>\n<script>\n{}</script>\n", json,
                       page_view_script);
}

std::string html_page_end() {
    return fmt::format("<script>\n{}</script>\n</body></html>\n", page_sort_script);
}

std::string html_table_start(std::span<const std::string> headers) {
    std::string html = R"(<div class="scroll" tabindex="0"><table><thead><tr>)";
    for (const std::string& header : headers) html += fmt::format("<th><button>{}</button>", html_text(header));
    return html + "</thead><tbody>\n";
}

std::string html_cell(std::string_view shown, std::string_view sort_key) {
    if (sort_key.empty()) return "<td>" + html_text(shown);
    return fmt::format(R"(<td class="n" data-v="{}">{})", html_text(sort_key), html_text(shown));
}

}  // namespace sluice
