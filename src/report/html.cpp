#include "report/html.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace sluice {
namespace {

constexpr std::string_view style = R"css(
:root{--used:#1769aa;--unused:#e8833a;--unknown:#c4c9cf;--line:#dde1e5;--soft:#59626b}
*{box-sizing:border-box;-webkit-print-color-adjust:exact;print-color-adjust:exact}
body{font:15px/1.45 system-ui,sans-serif;color:#1b1f23;background:#fff;max-width:76rem;margin:0 auto;padding:1rem;overflow-wrap:anywhere}
h1{font-size:1.6rem;margin:.3rem 0 0}h2{font-size:1.15rem;margin:1.8rem 0 .2rem}h3{font-size:1rem;margin:.8rem 0 .3rem}
p{margin:.25rem 0}.soft{color:var(--soft);font-size:.9rem}
.cards,.pair{display:grid;gap:.4rem 1.6rem;grid-template-columns:repeat(auto-fit,minmax(min(100%,24rem),1fr))}
.cards{gap:.6rem;margin-top:1rem;grid-template-columns:repeat(auto-fit,minmax(9.5rem,1fr))}
.card{border:1px solid var(--line);border-radius:6px;padding:.6rem .8rem}.card b{display:block;font-size:1.5rem}
.used{background:var(--used)}.unused{background:var(--unused)}.unknown{background:var(--unknown)}
.key i{display:inline-block;width:.8em;height:.8em;margin:0 .3em 0 .9em}.key i:first-child{margin-left:0}
.columns{display:flex;gap:1px;height:10rem;border:solid var(--line);border-width:1px 0}
.columns div{flex:1;display:flex;flex-direction:column-reverse;min-width:0}
.ends{display:flex;justify-content:space-between}
.bars{display:grid;grid-template-columns:fit-content(8rem) 1fr auto auto;gap:.2rem .6rem;align-items:center;font-size:.9rem}
.bars div{display:flex;height:.9rem}.bars span{white-space:nowrap;overflow:hidden;text-overflow:ellipsis}
.n{text-align:right;font-variant-numeric:tabular-nums}
.scroll{overflow:auto;max-height:32rem;margin:.4rem 0}
table{border-collapse:collapse;font-size:.88rem}
th,td{padding:.22rem .6rem;border-bottom:1px solid var(--line);white-space:nowrap;text-align:left}
th{position:sticky;top:0;background:#f2f4f6}
th button{all:unset;cursor:pointer}th button:focus-visible{outline:2px solid var(--used)}
th[aria-sort=ascending] button:after{content:" \25B2"}th[aria-sort=descending] button:after{content:" \25BC"}
@media print{body{font-size:11px;max-width:none}.scroll{overflow:visible;max-height:none}table{font-size:7.5px}
th,td{padding:1px 3px;white-space:normal;overflow-wrap:break-word}th{position:static}h2,h3,h2+p{break-after:avoid}
tr,.card,.pair>div{break-inside:avoid}.pair{grid-template-columns:1fr 1fr}}
)css";

// A number sorts by its data-v, and unknown ones go last either way.
constexpr std::string_view page_end = R"html(<script>
document.addEventListener("click", event => {
  const head = event.target.closest("th");
  if (!head) return;
  const body = head.closest("table").tBodies[0];
  const rows = [...body.rows].map(row => [row, row.cells[head.cellIndex]]);
  const isNumber = rows.some(([, cell]) => cell.dataset.v);
  const before = head.getAttribute("aria-sort");
  const sign = (before ? before == "ascending" : isNumber) ? -1 : 1;
  for (const other of head.parentNode.cells) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const byText = new Intl.Collator(undefined, {numeric: true}).compare;
  rows.sort(([, a], [, b]) => isNumber ? !a.dataset.v - !b.dataset.v || sign * (a.dataset.v - b.dataset.v) || 0
                                       : sign * byText(a.textContent, b.textContent));
  for (const [row] of rows) body.append(row);
});
</script>
</body></html>
)html";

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
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<title>{0}</title><style>{1}</style></head><body>
<h1>{0}</h1>
)html",
                       html_text(title), style);
}

std::string_view html_page_end() {
    return page_end;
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
