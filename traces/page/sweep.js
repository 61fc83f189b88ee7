// The page for a sweep: a plot, and a table that sorts by a click on a heading.
const summary = data.summary;
const measured = summary.measured_rows > 0;
const signedPercent = (fraction) => `${fraction > 0 ? "+" : ""}${(100 * fraction).toFixed(1)}%`;
const columns = [
  ["name", "name", String], ["status", "status", String], ["chip", "chip", String], ["time_us", "µs", rounded],
  ...(data.rows.some((row) => (row.count ?? 1) !== 1) ? [["count", "count", String]] : []),
  ...(measured ? [["measured_us", "measured µs", rounded], ["time_error", "error", signedPercent]] : []),
  ["tflops", "TFLOPS", rounded], ["cube", "cube busy", percent], ["bound", "bound by", String],
  ["values", "values", String],
];

function plot() {
  const rows = data.rows.filter((row) => (measured ? row.measured_us : row.flops));
  const chips = [...new Set(rows.map((row) => row.chip))];
  const colourOf = (chip) => ["#2563c9", "#e08a1e", "#15803d", "#b0458b", "#0e9aa7", "#7c5cd6"][chips.indexOf(chip) % 6];
  const points = rows.map((row) => ({
    x: measured ? row.measured_us : row.flops, y: measured ? row.time_us : row.tflops, label: row.name, colour: colourOf(row.chip),
  }));
  const times = points.map((point) => point.x).sort((a, b) => a - b);
  const diagonal = { colour: "#98a2b3", points: [times[0], times.at(-1)].map((time) => [time, time]) };
  return [
    logPlot({
      points, lines: measured ? [diagonal] : [], width: 1100, height: 420,
      xLabel: measured ? "measured µs" : "FLOP", yLabel: measured ? "predicted µs" : "TFLOPS",
    }),
    html("p", {}, chips.map((chip) => html("span", { style: `color: ${colourOf(chip)}; margin-right: 16px` }, `● ${chip}`))),
  ];
}

function sortableTable() {
  const body = html("tbody", {});
  let order = { key: null, sign: 1 };
  function fill() {
    body.replaceChildren();
    for (const row of data.rows) {
      const line = tableRow(columns.map(([key, , show]) => (key in row ? show(row[key]) : "")));
      line.title = [row.message, ...(row.notes ?? [])].join("\n");
      body.append(line);
      if (row.status !== "ok") body.append(html("tr", {}, html("td", { class: "finding error", colspan: columns.length }, row.message)));
    }
  }
  const header = tableRow(columns.map(([, title]) => title), "th");
  columns.forEach(([key], i) => header.children[i].addEventListener("click", () => {
    order = { key, sign: order.key === key ? -order.sign : 1 };
    const rank = (row) => row[key] ?? "";
    data.rows.sort((a, b) => order.sign * ((rank(a) > rank(b)) - (rank(a) < rank(b))));
    fill();
  }));
  fill();
  return html("table", { class: "sortable" }, html("thead", {}, header), body);
}

document.title = `cubesim: ${data.title}`;
addSection("", true, html("h1", {}, data.title), html("div", { class: "figures" },
  figure(`${summary.ok} of ${summary.rows}`, "rows ok"), figure(`${summary.compared} of ${summary.rows}`, "had their values compared"),
  summary.over_alternatives ? [] : [figure(`${rounded(summary.time_us ?? 0)} µs`, "in all"), figure(rounded(summary.tflops), "TFLOPS")],
  measured ? ["mean", "median", "worst"].map((kind) => figure(`${(100 * summary[`${kind}_abs_error`]).toFixed(1)}%`, `${kind} error`)) : []));
addSection(measured ? "Predicted against measured" : "Rate against size", true, plot());
addSection("Rows", true, sortableTable());
