// The memory tiers, with the bytes and the share of peak bandwidth on each arrow.
function tierDiagram(report) {
  const boxes = {
    hbm: ["HBM", 10, 110], l2: ["L2", 230, 110], l1: ["L1", 460, 110], l0a: ["L0A", 700, 60], l0b: ["L0B", 700, 160],
    side: ["BT, FB, scales", 700, 0], cube: ["cube", 890, 110], l0c: ["L0C", 1060, 110], ub: ["UB", 460, 10],
  };
  const path = (name) => report.paths.find((entry) => entry.name === name);
  const sides = ["l1_to_bt", "l1_to_fb", "l1_to_scale_a", "l1_to_scale_b", "l1_to_index"].map(path);
  const together = (parts) => ({
    bytes: parts.reduce((sum, part) => sum + part.bytes, 0),
    gbps: parts.reduce((sum, part) => sum + part.gbps, 0),
    peak_gbps: parts[0].peak_gbps,
  });
  const side = together(sides);
  const vector = together([path("gm_to_ub"), path("ub_to_gm")]);
  if (side.bytes === 0) delete boxes.side;
  if (vector.bytes === 0) delete boxes.ub;

  function arrow(points, flow, left, top) {
    if (flow && flow.bytes === 0) return [];
    const share = flow ? Math.min(flow.gbps / flow.peak_gbps, 1) : 0;
    const colour = share > 0.75 ? "#c0262d" : flow ? "#2563c9" : "#98a2b3";
    const line = svg("polyline", { points, fill: "none", stroke: colour, "stroke-width": 1.5 + 5 * share, "marker-end": "url(#tip)" });
    if (!flow) return line;
    return [line, svg("text", { x: left, y: top, "text-anchor": "middle" }, `${size(flow.bytes)} · ${percent(share)}`)];
  }

  function box([key, [name, x, y]]) {
    const buffer = report.buffers[key];
    let detail = buffer ? `${size(buffer.peak)} of ${size(buffer.capacity)}` : "";
    if (key === "l2") detail = `${percent(report.l2_hit_rate)} of reads hit`;
    if (key === "cube") detail = `${percent(report.pipes.cube.busy_ratio)} busy`;
    return [
      svg("rect", { x, y, width: 116, height: 46, rx: 6, fill: "#eef3fb", stroke: "#b6c4dc" }),
      svg("text", { x: x + 58, y: y + (detail ? 19 : 27), "text-anchor": "middle", "font-weight": 600 }, name),
      svg("text", { x: x + 58, y: y + 36, "text-anchor": "middle", class: "faint" }, detail),
    ];
  }

  const top = boxes.side || boxes.ub ? -2 : 50;
  const tip = { id: "tip", markerUnits: "userSpaceOnUse", markerWidth: 12, markerHeight: 14, refX: 8, refY: 7, orient: "auto" };
  return svg("svg", { viewBox: `0 ${top} 1186 ${250 - top}`, role: "img", "aria-label": "Memory tiers" },
    svg("marker", tip, svg("path", { d: "M0,0 L12,7 L0,14 z", fill: "#475467" })),
    arrow("126,133 226,133", path("hbm"), 177, 120),
    arrow("346,133 456,133", path("gm_to_l1"), 402, 120),
    arrow("288,110 288,33 456,33", vector, 372, 24),
    arrow("576,122 590,122 590,83 696,83", path("l1_to_l0a"), 642, 72),
    arrow("576,144 590,144 590,183 696,183", path("l1_to_l0b"), 642, 203),
    arrow("540,110 540,70 584,70 584,23 696,23", side, 642, 14),
    arrow("816,83 886,122"), arrow("816,183 886,144"), arrow("1006,133 1056,133"),
    arrow("1100,156 1100,218 518,218 518,160", path("l0c_to_l1"), 950, 212),
    arrow("1136,156 1136,242 288,242 288,160", path("l0c_to_gm"), 400, 233),
    Object.entries(boxes).map(box));
}
