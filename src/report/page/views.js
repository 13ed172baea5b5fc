
// The views of a cluster, an account, a user and a search. The address says which is shown, so that Back works.
const data = JSON.parse(document.getElementById("data").textContent);
const tables = Object.fromEntries(Object.entries(data.tables).map(([name, {keys, rows}]) =>
    [name, rows.map(row => Object.fromEntries(keys.map((key, i) => [key, row[i] ?? (isName(key) ? "" : null)])))]));
const clusters = tables.clusters.map(row => row.cluster);
const resources = ["gpu", "cpu"];
const view = el("main", {});
const tabs = el("nav", {"aria-label": "Clusters"});
const search = el("input", {type: "search", placeholder: "Search accounts, users and jobs", "aria-label": "Search"});

function isName(key) {
  return ["cluster", "account", "user", "partition", "gpu_model"].includes(key);
}

const named = name => name || "(no name)";
const upper = text => text.toUpperCase();
const link = (place, text) => el("a", {href: "#" + new URLSearchParams(place)}, named(text));
const rowsAt = (name, place) => tables[name].filter(row => Object.keys(place).every(key => row[key] == place[key]));
const held = (row, resource) => row[resource + "_hours"];
const resourcesOf = rows => resources.filter(resource => rows.some(row => held(row, resource) !== 0));
const bound = (row, resource, mark) => resource == "gpu" && row.gpu_efficiency_is_upper_bound ? mark : "";
const efficiency = (row, resource) => bound(row, resource, "≤") + percent(row[resource + "_efficiency_pct"]);
const unused = (row, resource) => bound(row, resource, "≥") + amount(row[`unused_${resource}_hours`]);

function cutNote(name, noun, command) {
  const {cut} = data.tables[name];
  return cut > 0 && soft(`To stay small, the page leaves out ${countOf(cut, noun)}. ${command} gives all.`);
}

function partsOf(row, resource) {
  const measured = held(row, resource) * row[resource + "_coverage_pct"] / 100;
  const lost = row[`unused_${resource}_hours`] ?? 0;
  return {used: measured * row[resource + "_efficiency_pct"] / 100, unused: lost,
          unmeasured: Math.max(0, held(row, resource) - measured)};
}

function capacityParts(rows) {
  const total = key => sum(rows.map(row => row[key]));
  const down = knowsDown(rows) ? total("down_hours") : 0;
  return {used: total("used_hours"), unused: total("unused_hours"), unmeasured: total("unmeasured_hours"),
          idle: total("idle_or_down_hours") - down, ...(knowsDown(rows) && {down})};
}

const knowsDown = rows => rows.every(row => row.down_hours != null);
const describe = (parts, names) => Object.keys(parts).map(key => `${amount(parts[key])} ${names[key]}`).join(", ");

// Empty unless it is known how much of the hardware stood free.
function hardwareOf(cluster, resource) {
  const rows = rowsAt("hardware", {cluster, resource}).filter(row => row.total_hours !== 0);
  return data.tables.hardware.cut == 0 && rows.every(row => row.idle_or_down_hours != null) ? rows : [];
}

function namesFor(hardware) {
  const {idle, down, ...ofJobs} = partNames;
  return !hardware.length ? ofJobs : knowsDown(hardware) ? partNames : {...ofJobs, idle: "idle or down"};
}

function cards(row, users) {
  const card = (label, figure, below) => el("div.card", {}, label, el("b", {}, figure), el("span.soft", {}, below));
  const ofResource = resource => [
    card(upper(resource) + "-hours",
         held(row, resource) >= 1e7 ? compact(held(row, resource)) : amount(held(row, resource)),
         held(row, resource) ? percent(row[resource + "_coverage_pct"]) + " measured" : "the input lacks AllocTRES"),
    card(upper(resource) + " efficiency", efficiency(row, resource),
         row[resource + "_coverage_pct"] ? unused(row, resource) + " hours unused" : "no job was measured")];
  return [el("div.cards", {}, card("Jobs", whole(row.jobs), users ? "by " + countOf(users, "user") : ""),
      resourcesOf([row]).map(ofResource),
      card("Median wait", duration(row.wait_median_seconds),
           row.wait_p90_seconds == null ? "" : "9 in 10 within " + duration(row.wait_p90_seconds))),
    bound(row, "gpu", true) &&
      soft("For some jobs Slurm recorded only the peak of GPU use, so the used GPU-hours are " +
           "at most (≤) and the unused ones at least (≥) those shown.")];
}

function capacitySection(cluster) {
  const lines = resources.flatMap(resource => {
    const rows = hardwareOf(cluster, resource);
    const line = (name, some) => ({name, rows: some, unit: upper(resource), parts: capacityParts(some),
                                   total: sum(some.map(row => row.total_hours))});
    const models = resource == "gpu" && rows.length > 1 ? rows.map(row => line(row.gpu_model || "untyped", [row])) : [];
    return rows.length ? [line(`All ${upper(resource)}s`, rows), ...models] : [];
  });
  if (!lines.length) return data.why_no_capacity && soft(data.why_no_capacity);
  const names = namesFor(lines.flatMap(line => line.rows));
  const bar = ({name, rows, unit, parts, total}) => [
    el("span", {}, name),
    el("div.stack", {title: describe(parts, names)},
       pieces(parts, Math.max(total, sum(Object.values(parts))), "width")),
    el("span.n", {},
       `${percent(100 * sum(rows.map(row => row.held_hours)) / total)} held of ${amount(total)} ${unit}-hours`)];
  return [el("h2", {}, "Capacity against use"), legend(names),
    el("div.shares", {}, lines.map(bar), el("span", {}),
       el("div.scale", {}, [0, 25, 50, 75, 100].map(tick => xTick(tick / 100, tick + "%")))),
    figures(lines, [{header: "Hours of", show: line => line.name}, numberColumn("total", line => line.total),
                    ...Object.keys(names).map(key => numberColumn(names[key], line => line.parts[key]))])];
}

function clusterPeriods(cluster) {
  const rows = new Map(rowsAt("periods", {cluster}).map(row => [row[data.unit], row]));
  const periods = data.span && rows.size ? periodsOf(data.span, data.unit) : [];
  const first = periods.length > 120 ? Math.max(0, periods.findIndex(period => rows.has(period.key))) : 0;
  return periods.slice(first).map(period => ({...period, row: rows.get(period.key),
    name: (data.unit == "week" ? "Week of " : "") + period.key + (period.isPartial ? ` (part-${data.unit})` : "")}));
}

function hoursChart(cluster, resource, periods) {
  const hardware = data.tables.capacity.cut ? [] : hardwareOf(cluster, resource);
  const names = namesFor(hardware);
  const ofCapacity = rowsAt("capacity", {cluster, resource});
  const columns = periods.map(period => {
    const parts = hardware.length ? capacityParts(ofCapacity.filter(row => row[data.unit] == period.key))
                : period.row ? partsOf(period.row, resource) : {used: 0, unused: 0, unmeasured: 0};
    if (hardware.length && !names.down) {
      parts.idle += parts.down ?? 0;
      delete parts.down;
    }
    return {...period, parts, title: `${period.name}: ${describe(parts, names)}`};
  });
  return el("div", {}, columnChart(`${upper(resource)}-hours a ${data.unit}`, columns, periodTicks(periods)),
      figures(columns, [{header: "Period", show: column => column.name},
                        ...Object.keys(names).map(key => numberColumn(names[key], column => column.parts[key]))]));
}

const waitColumns = [numberColumn("Median wait", row => row.wait_median_seconds, duration),
                     numberColumn("9 in 10 within", row => row.wait_p90_seconds, duration)];

function waitsSection(cluster, periods) {
  const [length, , unit] = timeUnit(greatest(periods.map(period => period.row?.wait_p90_seconds ?? 0)));
  const columns = periods.map(period => {
    const {wait_median_seconds: median = null, wait_p90_seconds: p90 = null} = period.row ?? {};
    return {...period, wait_median_seconds: median, wait_p90_seconds: p90,
            parts: {median: median / length, tail: (p90 - median) / length},
            title: `${period.name}: median ${duration(median)}, 9 in 10 within ${duration(p90)}`};
  });
  return columns.some(column => column.wait_median_seconds != null) && [
    el("h2", {}, "Waits"), legend({median: "half of the jobs started within this", tail: "9 in 10 did"}),
    el("div.pair", {},
       el("div", {}, columnChart(`Wait in ${unit}, by the ${data.unit} of the start`, columns, periodTicks(periods)),
          figures(columns, [{header: "Period", show: column => column.name}, ...waitColumns])),
       el("div", {}, table(rowsAt("partitions", {cluster}), [
            {header: "Partition", show: row => named(row.partition)}, numberColumn("Jobs", row => row.jobs, whole),
            ...waitColumns]),
          cutNote("partitions", "partition", "sluice top --by partition")))];
}

const byWaste = (a, b) => b.unused_gpu_hours - a.unused_gpu_hours || b.unused_cpu_hours - a.unused_cpu_hours ||
                          b.gpu_hours - a.gpu_hours;

function usageSection(title, rows, header, show) {
  const ofResource = resource => {
    const most = greatest(rows.map(row => held(row, resource)));
    const ifHeld = text => (_, row) => held(row, resource) === 0 ? "–" : text(row, resource);
    const bar = parts => el("div.stack", {title: describe(parts, partNames)}, pieces(parts, most, "width"));
    return [numberColumn(upper(resource) + "-hours", row => held(row, resource)),
            numberColumn("Unused", row => row[`unused_${resource}_hours`], ifHeld(unused)),
            numberColumn("Efficiency", row => row[resource + "_efficiency_pct"], ifHeld(efficiency)),
            {header: "Use", value: row => held(row, resource), show: row => bar(partsOf(row, resource))}];
  };
  return rows.length > 0 && [el("h2", {}, title),
    table([...rows].sort(byWaste), [{header, show}, ...resourcesOf(rows).flatMap(ofResource),
                                    numberColumn("Jobs", row => row.jobs, whole), waitColumns[0]])];
}

function jobCard(job) {
  const {cluster, account, user} = job;
  const unit = job.gpus ? "GPU" : "CPU";
  const seconds = job.profile_seconds.split(",").map(Number);
  const [atLeast, atMost] = job.is_upper_bound ? "≥≤" : ["", ""];
  return el("article.job", {}, el("h3", {}, `${job.job_id} ${job.job_name}`),
      el("p.soft", {}, link({cluster, user}, user), account && [" in ", link({cluster, account}, account)],
         ", " + [job.start, job.state, `${countOf(job.gpus || job.cores, unit)} for ${duration(job.elapsed_seconds)}`]
             .filter(Boolean).join(", ")),
      el("p", {}, el("b", {}, `${atLeast}${amount(job.unused_hours)} ${unit}-hours unused`),
         `, ${atMost}${percent(job.efficiency_pct)} efficient`),
      job.gpu_profile && profileChart("GPU", job.gpu_profile, seconds),
      job.cpu_profile && profileChart("CPU", job.cpu_profile, seconds),
      job.diagnosis && el("p", {}, job.diagnosis),
      !job.gpu_profile && !job.cpu_profile && soft("It has no profile, which takes telemetry."));
}

function jobsSection(title, jobs, most) {
  const worst = hasGpus => jobs.filter(job => job.gpus > 0 == hasGpus)
      .sort((a, b) => b.unused_hours - a.unused_hours).slice(0, most);
  return [el("h2", {}, title),
    jobs.length ? [legend(namesFor([])), el("div.pair.jobs", {}, [...worst(true), ...worst(false)].map(jobCard))]
                : !data.tables.jobs.cut && soft("No job that has ended was measured to leave hours unused."),
    cutNote("jobs", "further job", "sluice jobs -u USER")];
}

const clusterName = cluster => cluster ? "Cluster " + cluster : "All jobs";
const heading = text => el("h2.view", {tabindex: -1}, text);

function clusterView(cluster) {
  const [row] = rowsAt("clusters", {cluster});
  const periods = clusterPeriods(cluster);
  const users = rowsAt("users", {cluster});
  const charts = data.tables.periods.cut ? [] : periods;
  const isOneUser = tables.users.every(each => each.user == tables.users[0].user);
  const models = rowsAt("models", {cluster}).filter(each => each.gpu_hours > 0);
  return [heading(clusterName(cluster)), cards(row, data.tables.users.cut ? 0 : users.length),
    capacitySection(cluster), cutNote("periods", "period", "sluice top --by " + data.unit),
    charts.length > 0 && [el("h2", {}, "Hours over time"),
      legend(namesFor(resources.flatMap(resource => hardwareOf(cluster, resource)))),
      el("div.pair", {}, resourcesOf([row]).filter(resource => held(row, resource))
          .map(resource => hoursChart(cluster, resource, charts))),
      charts.some(period => period.isPartial) && soft(`* A part-${data.unit}: the page covers only some of it.`)],
    isOneUser && jobsSection("Worst jobs", rowsAt("jobs", {cluster}), 20), waitsSection(cluster, charts),
    usageSection("Accounts", rowsAt("accounts", {cluster}), "Account",
                 ({account}) => link({cluster, account}, account)),
    cutNote("accounts", "small account", "sluice top --by account -n 0"),
    usageSection("Users", users, "User", ({user}) => link({cluster, user}, user)),
    cutNote("users", "small user", "sluice top -n 0"),
    models.some(each => each.gpu_model) &&
      usageSection("GPU models", models, "Model", each => each.gpu_model || "untyped"),
    cutNote("models", "GPU model", "sluice top --by gpu_model"),
    cutNote("clusters", "cluster", "sluice top --by cluster")];
}

function accountView({cluster, account}) {
  const members = rowsAt("members", {cluster, account});
  return [el("p", {}, link({cluster}, clusterName(cluster))), heading("Account " + named(account)),
    rowsAt("accounts", {cluster, account}).map(row => cards(row, data.tables.members.cut ? 0 : members.length)),
    usageSection("Users", members, "User", ({user}) => link({cluster, account, user}, user)),
    cutNote("members", "small user", "sluice top -A ACCOUNT -n 0"),
    jobsSection("Worst jobs", rowsAt("jobs", {cluster, account}), 4)];
}

function userView(place) {
  const {cluster, account, user} = place;
  const isInAccount = "account" in place;
  return [el("p", {}, link({cluster}, clusterName(cluster)), isInAccount && [" › ", link({cluster, account}, account)]),
    heading(`User ${named(user)}${isInAccount ? " in " + named(account) : ""}`),
    rowsAt(isInAccount ? "members" : "users", place).map(row => cards(row)),
    jobsSection("Worst jobs", rowsAt("jobs", place), 20),
    usageSection("Accounts", rowsAt("members", {cluster, user}), "Account",
                 row => link({cluster, account: row.account}, row.account))];
}

function searchView(text) {
  const found = (name, ...keys) => tables[name].filter(row => keys.some(key => row[key].toLowerCase().includes(text)));
  const section = (title, key) => usageSection(title, found(key + "s", key), "Name", row =>
      [link({cluster: row.cluster, [key]: row[key]}, row[key]), clusters.length > 1 && " on " + named(row.cluster)]);
  const jobs = found("jobs", "job_id", "job_name");
  const sections = [section("Accounts", "account"), section("Users", "user"),
                    jobs.length > 0 && jobsSection(`The worst of ${countOf(jobs.length, "job")}`, jobs, 10)];
  return [heading("Search"), sections, el("p.soft", {role: "status"},
      sections.some(Boolean) ? "" : "No account, user or job matches. ",
      "The page holds only each user's worst jobs.")];
}

// A report of one cluster goes with that cluster's view, and a search keeps the rows that match.
function showReports(isShown, cluster, text) {
  for (const report of document.querySelectorAll(".report")) {
    const rows = [...report.querySelectorAll("tbody tr")];
    for (const row of rows) row.hidden = ![...row.cells].some(cell => cell.textContent.toLowerCase().includes(text));
    const own = report.dataset.cluster;
    report.hidden = text ? rows.every(row => row.hidden)
                         : !isShown || (own && own != cluster && clusters.includes(own));
  }
}

function show() {
  const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const cluster = clusters.includes(asked.cluster) ? asked.cluster : clusters[0];
  const place = {cluster};
  for (const key of ["account", "user"]) if (key in asked) place[key] = asked[key];
  const text = search.value.trim().toLowerCase();
  const isTop = !text && !("user" in place || "account" in place);
  const content = cluster == null ? heading("No job ran in this time") : text ? searchView(text)
                : "user" in place ? userView(place) : "account" in place ? accountView(place) : clusterView(cluster);
  view.replaceChildren(el("div", {}, content));
  for (const [i, tab] of [...tabs.children].entries()) tab.ariaCurrent = clusters[i] == cluster ? "page" : null;
  showReports(isTop, cluster, text);
}

function navigate() {
  search.value = "";
  show();
  view.querySelector(".view").focus({preventScroll: true});
  scrollTo(0, 0);
}

tabs.append(...clusters.map(cluster => link({cluster}, cluster || "All jobs")));
document.getElementById("views").replaceChildren(el("div.tools", {}, tabs, search), view);
for (const title of document.querySelectorAll('.report[data-cluster=""] h2')) {
  if (clusters.length > 1) title.after(soft("This report is of all clusters."));
}
document.body.append(el("footer", {}, el("h2", {}, "About these figures"),
    soft("Hours are cut at both ends of the window. Efficiency and unused hours are of the measured hours alone."),
    clusters.length > 1 && data.notes.length > 0 && soft("These notes are of all clusters together:"),
    data.notes.map(soft)));
search.oninput = show;
addEventListener("hashchange", navigate);
// A search result can lead to the address that the page has already.
document.addEventListener("click", event => event.target.closest("a")?.hash === location.hash && navigate());
show();
