// The page for a sweep: its totals, its plots, and a table that sorts by the button in each heading.
const summary = data.summary;
const measured = summary.measured_rows > 0;
const hasCounts = data.rows.some((row) => (row.count ?? 1) !== 1);

const column = (title, value, show = String, more = {}) => ({ title, value, show, rank: value, ...more });
const keyed = (key) => (row) => row[key];
const columns = [
  column("name", keyed("name")),
  ...summary.varied.map((field) => column(field, (row) => row.point[field])),
  column("status", keyed("status")),
  ...(summary.varied.includes("chip") ? [] : [column("chip", keyed("chip"))]),
  column("µs", keyed("time_us"), rounded),
  column("range", keyed("time_range_us"), (range) => range.map(rounded).join(" to "), { rank: (row) => row.time_range_us?.[1] }),
  ...(hasCounts ? [column("count", keyed("count")), column("total µs", (row) => row.time_us && row.time_us * row.count, rounded)] : []),
  ...(measured ? [
    column("measured µs", keyed("measured_us"), rounded),
    column("error", keyed("time_error"), signedPercent, { rank: (row) => row.time_error && Math.abs(row.time_error), firstSign: -1 }),
  ] : []),
  column("TFLOPS", keyed("tflops"), rounded), column("cube busy", keyed("cube"), percent), column("bound by", keyed("bound")),
  column("values", keyed("values")),
];

// A row's figures, and under them its reason and its notes.
function linesOf(row) {
  const cells = columns.map(({ value, show }) => (value(row) === undefined ? "" : show(value(row))));
  const reason = [row.message, row.ratios ? `as the profiler counts, ${row.ratios}` : [], row.notes ?? []].flat().join("\n");
  const look = { class: row.status === "ok" ? "reason faint" : "finding error", colspan: columns.length };
  return [tableRow(cells), html("tr", {}, html("td", look, html("div", {}, reason)))];
}

// Rows that lack the value come last, either way.
function sortedBy(rank, sign) {
  const ranked = data.rows.filter((row) => rank(row) !== undefined);
  ranked.sort((a, b) => sign * ((rank(a) > rank(b)) - (rank(a) < rank(b))));
  return [...ranked, ...data.rows.filter((row) => rank(row) === undefined)];
}

function sortableTable() {
  const header = tableRow(columns.map(({ title }) => html("button", {}, title)), [], "th");
  const body = html("tbody", {});
  const showAll = html("button", {}, "Show all");
  const cutNote = html("p", { class: "faint" }, `These are the first ${mostListed} of ${data.rows.length} rows in this order. `, showAll);
  let rows = data.rows;
  let limit = mostListed;
  let order = { column: null, sign: 1 };
  function fill() {
    body.replaceChildren();
    for (const row of rows.slice(0, limit)) body.append(...linesOf(row));
    if (rows.length <= limit) cutNote.remove();
  }
  columns.forEach((clicked, i) => header.children[i].addEventListener("click", () => {
    order = { column: clicked, sign: order.column === clicked ? -order.sign : clicked.firstSign ?? 1 };
    for (const cell of header.children) cell.removeAttribute("aria-sort");
    header.children[i].setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    rows = sortedBy(clicked.rank, order.sign);
    fill();
  }));
  showAll.addEventListener("click", () => {
    limit = Infinity;
    fill();
  });
  const holder = html("div", {}, scroller(html("table", { class: "sortable" }, html("thead", {}, header), body)), cutNote);
  fill();
  return holder;
}

const profile = summary.profile;
document.title = `cubesim: ${data.title}`;
addSection("", true, html("h1", {}, data.title),
  html("div", { class: "figures" },
    figure(`${summary.ok} of ${summary.rows}`, "rows ok"), figure(`${summary.compared} of ${summary.rows}`, "had their values compared"),
    summary.over_alternatives ? [] : [figure(`${rounded(summary.time_us ?? 0)} µs`, "in all"), figure(rounded(summary.tflops), "TFLOPS")],
    measured ? ["mean", "median", "worst"].map((kind) => figure(tenthsOfPercent(summary[`${kind}_abs_error`]), `${kind} error`)) : [],
    profile ? figure(tenthsOfPercent(profile.share), "of the profile's time is in its products") : []),
  summary.notes.map((text) => note(text)), summary.warnings.map((warning) => html("div", { class: "finding" }, `Warning: ${warning}`)));
if (summary.points.length > 0) addSection("Totals", true, pointTable(data));
for (const field of summary.varied) {
  const plot = variedPlot(field, data);
  if (plot.length > 0) addSection(`Time against ${field}`, true, plot);
}
if (measured || !summary.over_alternatives) addSection(measured ? "Predicted against measured" : "Rate against size", true, scatterPlot(data.rows, measured));
addSection("Rows", true, sortableTable());
if (profile && "fits_chip" in profile) addSection("Where tuning would gain most", true, tuningGains(profile));
if (profile?.skipped.length > 0) addSection("Tasks that were skipped", true, skippedTasks(profile));
