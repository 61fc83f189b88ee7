// A plot with two logarithmic axes. Points are {x, y, label, colour}; lines are {points: [[x, y], ...], colour}.
function logPlot(plot) {
  return fitted((width) => logPlotOfWidth(width, plot));
}

function logPlotOfWidth(width, { points, lines = [], xLabel, yLabel, height, radius = 3 }) {
  const margin = { left: 58, right: 24, top: 12, bottom: 38 };
  const shown = points.filter((point) => point.x > 0 && point.y > 0);
  if (shown.length === 0) return note("Nothing to plot.");
  const corners = [...shown.map((point) => [point.x, point.y]), ...lines.flatMap((line) => line.points)];

  function axis(index, from, to) {
    const logs = corners.map((corner) => Math.log10(corner[index]));
    const low = Math.floor(logs.reduce((a, b) => Math.min(a, b)));
    const high = Math.floor(logs.reduce((a, b) => Math.max(a, b))) + 1;
    const place = (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from);
    return { place, ticks: Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i)) };
  }
  const bottom = height - margin.bottom;
  const x = axis(0, margin.left, width - margin.right);
  const y = axis(1, bottom, margin.top);
  const rule = (x1, y1, x2, y2) => svg("line", { x1, y1, x2, y2, stroke: "var(--rule)" });
  const label = (text, left, top, anchor, more = {}) =>
    svg("text", { x: left, y: top, "text-anchor": anchor, class: "faint", ...more }, text);
  const tickText = (tick) => (tick >= 1e5 || tick < 1e-3 ? tick.toExponential(0) : rounded(tick));

  return svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${yLabel} against ${xLabel}` },
    x.ticks.filter((_, i) => i % Math.ceil((50 * x.ticks.length) / width) === 0).map((tick) => [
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
