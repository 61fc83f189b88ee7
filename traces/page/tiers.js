// The memory tiers, with the bytes and the share of peak bandwidth on each arrow. The vector core lies below the cube core.
function tierDiagram(report) {
  const path = (name) => report.paths.find((entry) => entry.name === name) ?? { bytes: 0 };
  const sides = ["l1_to_bt", "l1_to_fb", "l1_to_scale_a", "l1_to_scale_b", "l1_to_index"].map(path);
  const side = {
    bytes: sides.reduce((sum, part) => sum + part.bytes, 0),
    gbps: sides.reduce((sum, part) => sum + (part.gbps ?? 0), 0),
    peak_gbps: sides[0].peak_gbps,
  };
  const hasVector = Boolean(report.vector_cores_used);
  const hasCube = report.pipes.cube.cores > 0 || !hasVector;
  const ubTop = hasCube ? 290 : 110;
  const boxes = {
    hbm: ["HBM", 10, 110], l2: ["L2", 230, 110],
    ...(hasCube && { l1: ["L1", 460, 110], l0a: ["L0A", 700, 60], l0b: ["L0B", 700, 160], cube: ["cube", 890, 110], l0c: ["L0C", 1060, 110] }),
    ...(side.bytes > 0 && { side: ["BT, FB, scales", 700, 0] }),
    ...(hasVector && { ub: ["UB", 460, ubTop], vector: ["vector", 700, ubTop] }),
  };

  // A flow with no peak has only its bytes.
  function arrow(points, flow, left, top) {
    if (flow && !flow.bytes) return [];
    const share = flow?.peak_gbps ? Math.min(flow.gbps / flow.peak_gbps, 1) : 0;
    const colour = share > 0.75 ? "#c0262d" : flow ? "#2563c9" : "#98a2b3";
    const line = svg("polyline", { points, fill: "none", stroke: colour, "stroke-width": 1.5 + 5 * share, "marker-end": "url(#tip)" });
    if (!flow) return line;
    const label = flow.peak_gbps ? `${size(flow.bytes)} · ${percent(share)}` : size(flow.bytes);
    return [line, svg("text", { x: left, y: top, "text-anchor": "middle" }, label)];
  }

  function box([key, [name, x, y]]) {
    const buffer = report.buffers[key];
    let detail = buffer ? `${size(buffer.peak)} of ${size(buffer.capacity)}` : "";
    if (key === "l2") detail = `${percent(report.l2_hit_rate)} of reads hit`;
    if (key === "cube" || key === "vector") detail = `${percent(report.pipes[key].busy_ratio)} busy`;
    return [
      svg("rect", { x, y, width: 116, height: 46, rx: 6, fill: "#eef3fb", stroke: "#b6c4dc" }),
      svg("text", { x: x + 58, y: y + (detail ? 19 : 27), "text-anchor": "middle", "font-weight": 600 }, name),
      svg("text", { x: x + 58, y: y + 36, "text-anchor": "middle", class: "faint" }, detail),
    ];
  }

  const cubeArrows = () => [
    arrow("346,133 456,133", path("gm_to_l1"), 402, 120),
    arrow("576,122 590,122 590,83 696,83", path("l1_to_l0a"), 642, 72),
    arrow("576,144 590,144 590,183 696,183", path("l1_to_l0b"), 642, 203),
    arrow("540,110 540,70 584,70 584,23 696,23", side, 642, 14),
    arrow("816,83 886,122"), arrow("816,183 886,144"), arrow("1006,133 1056,133"),
    arrow("1090,156 1090,218 540,218 540,160", path("l0c_to_l1"), 950, 212),
    arrow("1120,156 1120,242 322,242 322,160", path("l0c_to_gm"), 400, 233),
    arrow("1150,156 1150,266 550,266 550,286", path("l0c_to_ub"), 950, 283),
    arrow("490,290 490,160", path("ub_to_l1"), 432, 196),
  ].flat();
  const [inward, outward] = [ubTop + 12, ubTop + 34];
  const vectorArrows = () => [
    arrow(hasCube ? `288,156 288,${inward} 456,${inward}` : `346,${inward} 456,${inward}`, path("gm_to_ub"), 402, inward - 11),
    arrow(hasCube ? `460,${outward} 254,${outward} 254,160` : `460,${outward} 350,${outward}`, path("ub_to_gm"), 402, outward + 21),
    arrow(`576,${inward} 696,${inward}`, { bytes: report.traffic.ub_to_vector }, 638, inward - 11),
    arrow(`700,${outward} 580,${outward}`, { bytes: report.traffic.vector_to_ub }, 638, outward + 21),
  ].flat();

  const top = boxes.side ? -2 : hasCube ? 50 : 90;
  const bottom = hasVector ? ubTop + 66 : 250;
  const tip = { id: "tip", markerUnits: "userSpaceOnUse", markerWidth: 12, markerHeight: 14, refX: 8, refY: 7, orient: "auto" };
  return svg("svg", { viewBox: `0 ${top} 1186 ${bottom - top}`, role: "img", "aria-label": "Memory tiers" },
    svg("marker", tip, svg("path", { d: "M0,0 L12,7 L0,14 z", fill: "#475467" })),
    arrow("126,133 226,133", path("hbm"), 177, 120),
    hasCube ? cubeArrows() : [], hasVector ? vectorArrows() : [],
    Object.entries(boxes).map(box));
}
