// The plots of a sweep's page.
const seriesColours = ["#3b7be0", "#e08a1e", "#2c9c56", "#c2569d", "#0e9aa7", "#8c6fe0", "#d9484f", "#a3834c", "#7fa32e", "#e377c2"];

// A dot for each row: predicted against measured time, or else rate against size.
function scatterPlot(allRows, measured) {
  const rows = allRows.filter((row) => (measured ? row.measured_us : row.flops));
  const chips = [...new Set(rows.map((row) => row.chip))];
  const colourOf = (chip) => seriesColours[chips.indexOf(chip) % seriesColours.length];
  const points = rows.map((row) => ({
    x: measured ? row.measured_us : row.flops, y: measured ? row.time_us : row.tflops, label: row.name, colour: colourOf(row.chip),
  }));
  const times = points.map((point) => point.x).sort((a, b) => a - b);
  const diagonal = { colour: "var(--faint)", points: [times[0], times.at(-1)].map((time) => [time, time]) };
  return [
    logPlot({
      points, lines: measured ? [diagonal] : [], height: 420,
      xLabel: measured ? "measured µs" : "FLOP", yLabel: measured ? "predicted µs" : "TFLOPS",
    }),
    legend(chips.map((chip) => ({ label: chip, colour: colourOf(chip) }))),
  ];
}

// A line for each row of the workload, at each value of the other varied fields. The most time first.
function linesAlong(field, rows, varied) {
  const lines = new Map();
  const repeats = new Map();
  for (const row of rows) {
    const others = varied.filter((other) => other !== field).map((other) => `${other}=${row.point[other]}`);
    const label = [row.name, ...others].join(" ");
    // Two rows of a file may have one name.
    const place = JSON.stringify([label, row.point[field]]);
    repeats.set(place, (repeats.get(place) ?? 0) + 1);
    const key = repeats.get(place) > 1 ? `${label} #${repeats.get(place)}` : label;
    if (!lines.has(key)) lines.set(key, { label: key, times: new Map(), total: 0 });
    if (!(row.time_us > 0)) continue;
    lines.get(key).times.set(row.point[field], row.time_us);
    lines.get(key).total += row.time_us * (row.count ?? 1);
  }
  return [...lines.values()].filter((line) => line.times.size > 0).sort((a, b) => b.total - a.total);
}

// Positive numbers lie on a logarithmic scale, and anything else is spaced evenly.
function timeAgainst(field, givenValues, lines, width) {
  const numeric = givenValues.every((value) => typeof value === "number");
  const values = numeric ? [...givenValues].sort((a, b) => a - b) : givenValues;
  const logarithmic = numeric && values[0] > 0;
  const position = (value) => (logarithmic ? Math.log(value) : values.indexOf(value));
  const height = 380, left = 64, right = width - 36, top = 12, bottom = height - 40;
  const between = (value, low, high, from, to) => from + ((value - low) / (high - low)) * (to - from);
  const x = (value) => between(position(value), position(values[0]), position(values.at(-1)), left + 12, right);
  const times = lines.flatMap((line) => [...line.times.values()]);
  const ticks = logTicks(times.reduce((a, b) => Math.min(a, b)), times.reduce((a, b) => Math.max(a, b)));
  const y = (time) => between(Math.log(time), Math.log(ticks[0]), Math.log(ticks.at(-1)), bottom, top);
  const rule = (x1, y1, x2, y2) => svg("line", { x1, y1, x2, y2, stroke: "var(--rule)" });
  const label = (text, across, down, anchor, more = {}) =>
    svg("text", { x: across, y: down, "text-anchor": anchor, class: "faint", ...more }, text);
  const labelled = [];
  for (const value of values) if (labelled.length === 0 || x(value) - x(labelled.at(-1)) > 34) labelled.push(value);

  const draw = (line) => {
    const reached = values.filter((value) => line.times.has(value));
    const points = reached.map((value) => `${x(value)},${y(line.times.get(value))}`).join(" ");
    return svg("g", { class: "series" },
      svg("polyline", { points, fill: "none", stroke: line.colour, "stroke-width": 2 }, svg("title", {}, line.label)),
      reached.map((value) => svg("circle", { cx: x(value), cy: y(line.times.get(value)), r: 4, fill: line.colour },
        svg("title", {}, `${line.label}, ${field}=${value}: ${rounded(line.times.get(value))} µs`))));
  };
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `time against ${field}` },
    labelled.map((value) => [rule(x(value), top, x(value), bottom), label(String(value), x(value), bottom + 15, "middle")]),
    ticks.map((tick) => [rule(left, y(tick), right, y(tick)), label(rounded(tick), left - 5, y(tick) + 4, "end")]),
    label(field, (left + right) / 2, height - 5, "middle"),
    label("µs for one launch", -bottom / 2, 11, "middle", { transform: "rotate(-90)" }),
    lines.map(draw));
}

function variedPlot(field, { rows, summary }) {
  const values = [...new Set(summary.points.map((point) => point.values[field]))];
  const lines = linesAlong(field, rows, summary.varied);
  if (values.length < 2 || lines.length === 0) return [];
  const shown = lines.slice(0, seriesColours.length).map((line, i) => ({ ...line, colour: seriesColours[i] }));
  return [
    fitted((width) => timeAgainst(field, values, shown, width)), legend(shown),
    shown.length < lines.length ? note(`These are the ${shown.length} of ${lines.length} lines with the most time. The table has every row.`) : [],
  ];
}
