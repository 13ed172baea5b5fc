// A click on a header sorts its table. A number sorts by its data-v, and unknown ones go last either way.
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
  body.replaceChildren();
  for (const [row] of rows) body.append(row);
});
