// Round numbers, on a logarithmic scale, from below the least to above the most.
function logTicks(least, most) {
  const steps = most / least > 300 ? [1] : most / least > 4 ? [1, 2, 5] : [1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8];
  const ticks = [];
  for (let power = Math.floor(Math.log10(least)) - 1; !(ticks.at(-1) > most); power++) {
    for (const step of steps) ticks.push(step * 10 ** power);
  }
  return ticks.slice(ticks.findLastIndex((tick) => tick < least), ticks.findIndex((tick) => tick > most) + 1);
}

// A plot with two logarithmic axes. Points are {x, y, label, colour}; lines are {points: [[x, y], ...], colour}.
function logPlot(plot) {
  return fitted((width) => logPlotOfWidth(width, plot));
}

function logPlotOfWidth(width, { points, lines = [], xLabel, yLabel, height, radius = 3 }) {
  const margin = { left: 58, right: 24, top: 12, bottom: 38 };
  const shown = points.filter((point) => point.x > 0 && point.y > 0);
  if (shown.length === 0) return note("Nothing to plot.");
  const corners = [...shown.map((point) => [point.x, point.y]), ...lines.flatMap((line) => line.points)];

  // `room` is the pixels that a tick's label needs.
  function axis(index, from, to, room) {
    const values = corners.map((corner) => corner[index]);
    const ticks = logTicks(values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b)));
    const place = (value) => from + (Math.log(value / ticks[0]) / Math.log(ticks.at(-1) / ticks[0])) * (to - from);
    const stride = Math.ceil((room * ticks.length) / Math.abs(to - from));
    return { place, ticks: ticks.filter((_, i) => i % stride === 0) };
  }
  const bottom = height - margin.bottom;
  const x = axis(0, margin.left, width - margin.right, 50);
  const y = axis(1, bottom, margin.top, 18);
  const rule = (x1, y1, x2, y2) => svg("line", { x1, y1, x2, y2, stroke: "var(--rule)" });
  const label = (text, left, top, anchor, more = {}) =>
    svg("text", { x: left, y: top, "text-anchor": anchor, class: "faint", ...more }, text);
  const tickText = (tick) => (tick >= 1e5 || tick < 1e-3 ? Number(tick.toPrecision(2)).toExponential() : rounded(tick));

  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${yLabel} against ${xLabel}` },
    x.ticks.map((tick) => [
      rule(x.place(tick), margin.top, x.place(tick), bottom),
      label(tickText(tick), x.place(tick), bottom + 14, "middle"),
    ]),
    y.ticks.map((tick) => [
      rule(margin.left, y.place(tick), width - margin.right, y.place(tick)),
      label(tickText(tick), margin.left - 5, y.place(tick) + 4, "end"),
    ]),
    label(xLabel, (width + margin.left) / 2, height - 5, "middle"),
    label(yLabel, -bottom / 2, 11, "middle", { transform: "rotate(-90)" }),
    lines.map((line) => svg("polyline", {
      points: line.points.map(([a, b]) => `${x.place(a)},${y.place(b)}`).join(" "),
      fill: "none", stroke: line.colour, "stroke-width": 1.5,
    })),
    shown.map((point) => svg("circle", { cx: x.place(point.x), cy: y.place(point.y), r: radius, fill: point.colour, opacity: 0.8 },
      svg("title", {}, point.label))));
}
