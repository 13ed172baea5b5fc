// Elements, figures in words, charts and tables. Text reaches the page only as text nodes and attributes.
"use strict";

// `name` is a tag and its classes, such as "p.soft". Children that are false, null or "" are left out.
function el(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) if (value != null) element.setAttribute(key, value);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const soft = text => el("p.soft", {}, text);
const whole = new Intl.NumberFormat("en-US", {maximumFractionDigits: 0, roundingMode: "halfEven"}).format;
const twoDigits = new Intl.NumberFormat("en-US", {maximumSignificantDigits: 2}).format;
const compact = new Intl.NumberFormat("en-US", {notation: "compact", maximumSignificantDigits: 3}).format;
const amount = value => value == null ? "unknown" : value < 10 ? twoDigits(value) : whole(value);
const percent = value => value == null ? "unknown" : whole(value) + "%";
const countOf = (count, noun) => `${whole(count)} ${noun}${count == 1 ? "" : "s"}`;
const sum = values => values.reduce((total, value) => total + value, 0);
const greatest = values => values.reduce((most, value) => Math.max(most, value), 0);

// Its length in seconds, its short name and its long one.
function timeUnit(seconds) {
  return seconds < 120 ? [1, "s", "seconds"] : seconds < 7200 ? [60, "min", "minutes"]
       : seconds < 259200 ? [3600, "h", "hours"] : [86400, "days", "days"];
}

function duration(seconds) {
  const [length, name] = timeUnit(seconds);
  return seconds == null ? "unknown" : `${amount(seconds / length)} ${name}`;
}

// Round numbers from 0, of which the last is at least `most`.
function ticksTo(most) {
  if (!(most > 0)) return [0, 1];
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const step = [1, 2, 5, 10].map(factor => factor * power).find(each => 5 * each >= most);
  return Array.from({length: Math.ceil(most / step - 1e-9) + 1}, (_, i) => i * step);
}

const partNames = {used: "used", unused: "held but unused", unmeasured: "held, not measured", idle: "idle",
    down: "down"};

function legend(names) {
  return el("p.key.soft", {}, Object.entries(names).map(([key, name]) => el("span", {}, el("i." + key, {}), name)));
}

// `parts` has an amount for each class of colour.
function pieces(parts, most, extent) {
  return Object.entries(parts).filter(([, value]) => value > 0)
      .map(([key, value]) => el("i." + key, {style: `${extent}:${100 * value / most}%`}));
}

const xTick = (share, label) => el("div.x", {style: `left:${100 * share}%`}, el("span", {}, label));

// A column has `parts`, `title`, and perhaps `isPartial` and `width`. `xTicks` are made by `xTick`.
function columnChart(caption, columns, xTicks, yTicks) {
  yTicks ??= ticksTo(greatest(columns.map(column => sum(Object.values(column.parts)))));
  const top = yTicks.at(-1);
  return el("figure.chart", {}, el("figcaption", {}, caption), el("div.plot", {role: "img", "aria-label": caption},
      yTicks.map(tick => el("div.y", {style: `bottom:${100 * tick / top}%`}, el("span", {}, compact(tick)))),
      columns.map(({parts, title, isPartial, width = 1}) =>
          el(isPartial ? "div.column.partial" : "div.column", {title, style: `flex-grow:${width}`},
             pieces(parts, top, "height"))),
      xTicks));
}

// A column has a `header` and `show`, which gives a row's cell. One of numbers also has `value`, by which it sorts.
function table(rows, columns) {
  const cell = (column, row) => el(column.value ? "td.n" : "td", {"data-v": column.value?.(row)}, column.show(row));
  const box = el("div.scroll", {tabindex: 0}, el("table", {},
      el("thead", {}, el("tr", {},
          columns.map(each => el(each.value ? "th.n" : "th", {}, el("button", {}, each.header))))),
      el("tbody", {}, rows.map(row => el("tr", {}, columns.map(column => cell(column, row)))))));
  if (rows.length <= 10) return box;
  box.classList.add("short");
  const more = el("button.more", {}, `10 of ${whole(rows.length)} rows. Show all`);
  more.onclick = () => {
    box.classList.remove("short");
    box.focus();
    more.remove();
  };
  return [box, more];
}

const numberColumn = (header, value, format = amount) => ({header, value, show: row => format(value(row), row)});

// The same figures as a chart, for those who cannot point at it.
const figures = (rows, columns) => el("details", {}, el("summary", {}, "Figures"), table(rows, columns));

// The days, weeks or months that `span` touches. Its times are seconds on the site's clock, read as UTC.
function periodsOf([start, end], unit) {
  const date = new Date(1000 * start);
  date.setUTCHours(0, 0, 0, 0);
  if (unit == "week") date.setUTCDate(date.getUTCDate() - (date.getUTCDay() + 6) % 7);
  if (unit == "month") date.setUTCDate(1);
  const words = new Intl.DateTimeFormat("en-US", {timeZone: "UTC", month: "short",
                                                  [unit == "month" ? "year" : "day"]: "numeric"});
  const periods = [];
  while (date / 1000 < end && periods.length < 2400) {
    const from = date / 1000;
    const period = {key: date.toISOString().slice(0, unit == "month" ? 7 : 10), label: words.format(date)};
    if (unit == "month") date.setUTCMonth(date.getUTCMonth() + 1);
    else date.setUTCDate(date.getUTCDate() + (unit == "week" ? 7 : 1));
    periods.push({...period, isPartial: from < start || date / 1000 > end});
  }
  return periods;
}

// So few that they fit a phone.
function periodTicks(periods) {
  const step = Math.ceil(periods.length / (periods[0].key.length > 7 ? 5 : 4));
  return periods.map((period, i) => i % step == 0 && xTick((i + .5) / periods.length, period.label));
}

// `series` has a percentage for each bin, with nothing between the commas where there was no sample.
function profileChart(name, series, [step, seconds]) {
  const [length, unit] = timeUnit(seconds);
  const columns = series.split(",").map((value, bin) => ({
    parts: value ? {used: +value, unused: 100 - value} : {unmeasured: 100},
    title: `From ${duration(bin * step)}: ${value ? value + "%" : "not measured"}`,
    width: Math.max(0, Math.min(step, seconds - bin * step))}));
  const ticks = ticksTo(seconds / length).filter(tick => tick * length <= seconds);
  return columnChart(`${name} use in %, from the job's start`, columns,
                     ticks.map(tick => xTick(tick * length / seconds, `${compact(tick)} ${unit}`)), [0, 50, 100]);
}
