// Where the bytes went: the memory tiers, the roofline and the tensors.
const TIER_NAMES = { gm: "L2", scale_a: "A's scales", scale_b: "B's scales", index: "index", vector: "vector", scalar: "scalar", cube: "cube" };
const tierName = (key) => TIER_NAMES[key] ?? key.toUpperCase();
const pathNamed = (name) => report.paths.find((path) => path.name === name);
const loadOf = (path) => (path?.peak_gbps ? path.gbps / path.peak_gbps : undefined);

// One direction of one path, by its key under `traffic`. `load` is its share of the peak of the path that carries it.
function flowOf(key, path = pathNamed(key)) {
  const bytes = report.traffic[key] ?? 0;
  return { bytes, load: path?.bytes ? (loadOf(path) * bytes) / path.bytes : undefined };
}
const hbmFlows = { read: flowOf("hbm_read", pathNamed("hbm")), write: flowOf("hbm_write", pathNamed("hbm")) };
const flowText = ({ bytes, load }) => (load === undefined ? size(bytes) : `${size(bytes)} · ${percent(load)}`);
const bufferText = (key) => (report.buffers[key] ? `${size(report.buffers[key].peak)} of ${size(report.buffers[key].capacity)}` : "");

function flowTable() {
  const routes = report.paths.map((path) => path.name).filter((name) => name.includes("_to_"));
  const flows = [
    ["HBM to L2", hbmFlows.read], ["L2 to HBM", hbmFlows.write],
    ["L2 itself, read", flowOf("l2_read", pathNamed("l2"))], ["L2 itself, written", flowOf("l2_write", pathNamed("l2"))],
    ...[...routes, "ub_to_vector", "vector_to_ub"].map((key) => [key.split("_to_").map(tierName).join(" to "), flowOf(key)]),
  ];
  const rows = flows.filter(([, flow]) => flow.bytes > 0).map(([name, { bytes, load }]) =>
    (load === undefined ? [name, size(bytes), "", ""] : [name, size(bytes), percent(load), bar(load)]));
  const buffers = Object.keys(report.buffers).map((key) => `${tierName(key)} ${bufferText(key)}`);
  return [
    table(["path", "bytes", "of peak", { title: "", look: "bars" }], rows),
    note(`${percent(report.l2_hit_rate)} of reads hit L2. `, buffers.length > 0 ? `In use: ${buffers.join(", ")}.` : ""),
  ];
}

// The vector core lies below the cube core.
function tierDiagram() {
  const sides = ["l1_to_bt", "l1_to_fb", "l1_to_scale_a", "l1_to_scale_b", "l1_to_index"].map((key) => flowOf(key));
  const side = { bytes: sum(sides.map((flow) => flow.bytes)), load: sum(sides.map((flow) => flow.load ?? 0)) };
  const hasVector = Boolean(report.vector_cores_used);
  const hasCube = report.pipes.cube.cores > 0 || !hasVector;
  const ubTop = hasCube ? 296 : 110;
  const boxWidth = 128;

  // A line with no flow only shows the way.
  function arrow(points, flow, x, y) {
    if (flow && !flow.bytes) return [];
    const load = Math.min(flow?.load ?? 0, 1);
    const stroke = flow ? `var(${load > 0.75 ? "--bad" : "--busy"})` : "var(--faint)";
    const line = svg("polyline", { points, fill: "none", stroke, "stroke-width": 1.5 + 4 * load, "marker-end": "url(#arrowhead)" });
    return flow ? [line, svg("text", { x, y, "text-anchor": "middle" }, flowText(flow))] : line;
  }

  function box(name, x, y, details, load = 0) {
    const lines = details.filter(Boolean);
    const height = Math.max(46, 30 + 15 * lines.length);
    const top = y + 23 - height / 2;
    const text = (words, down, more) => svg("text", { x: x + boxWidth / 2, y: top + down, "text-anchor": "middle", ...more }, words);
    return svg("g", { class: "tier" },
      svg("rect", { x, y: top, width: boxWidth, height, rx: 6, fill: "var(--box)", stroke: `var(${load > 0.75 ? "--bad" : "--rule"})` }),
      text(name, lines.length > 0 ? 19 : 28, { "font-weight": 600 }),
      lines.map((line, i) => text(line, 36 + 15 * i, { class: "faint" })));
  }
  const buffer = (key, x, y) => box(tierName(key), x, y, [bufferText(key)]);
  const unit = (key, x, y) => box(key, x, y, [`${percent(report.pipes[key].busy_ratio)} busy`]);

  const [hbm, l2] = ["hbm", "l2"].map((name) => ({ bytes: pathNamed(name).bytes, load: loadOf(pathNamed(name)) }));
  const memory = [
    arrow("130,122 244,122", hbmFlows.read, 187, 111), arrow("248,144 134,144", hbmFlows.write, 191, 166),
    box("HBM", 2, 110, [flowText(hbm)], hbm.load),
    box("L2", 248, 110, [flowText(l2), `${percent(report.l2_hit_rate)} of reads hit`], l2.load),
  ];
  const cubeCore = () => [
    arrow("376,122 490,122", flowOf("gm_to_l1"), 434, 111), arrow("494,144 380,144", flowOf("l1_to_gm"), 436, 166),
    arrow("622,122 632,122 632,83 742,83", flowOf("l1_to_l0a"), 686, 72),
    arrow("622,144 632,144 632,183 742,183", flowOf("l1_to_l0b"), 686, 204),
    arrow("590,110 590,28 742,28", side, 670, 18),
    arrow("874,83 898,112"), arrow("874,183 898,154"), arrow("1030,133 1052,133"),
    arrow("1090,156 1090,224 590,224 590,160", flowOf("l0c_to_l1"), 980, 217),
    arrow("1120,156 1120,248 346,248 346,167", flowOf("l0c_to_gm"), 430, 239),
    arrow("1150,156 1150,272 590,272 590,292", flowOf("l0c_to_ub"), 980, 290),
    arrow("530,296 530,160", flowOf("ub_to_l1"), 472, 206),
    buffer("l1", 494, 110), buffer("l0a", 746, 60), buffer("l0b", 746, 160), unit("cube", 902, 110), buffer("l0c", 1056, 110),
    side.bytes > 0 ? box("BT, FB, scales", 746, 5, []) : [],
  ];
  const [inward, outward] = [ubTop + 12, ubTop + 34];
  const vectorCore = () => [
    arrow(hasCube ? `312,163 312,${inward} 490,${inward}` : `376,${inward} 490,${inward}`, flowOf("gm_to_ub"), 434, inward - 11),
    arrow(hasCube ? `494,${outward} 278,${outward} 278,167` : `494,${outward} 380,${outward}`, flowOf("ub_to_gm"), 436, outward + 22),
    arrow(`622,${inward} 742,${inward}`, flowOf("ub_to_vector"), 682, inward - 11),
    arrow(`746,${outward} 626,${outward}`, flowOf("vector_to_ub"), 686, outward + 22),
    buffer("ub", 494, ubTop), unit("vector", 746, ubTop),
  ];

  const top = side.bytes > 0 ? 0 : hasCube ? 52 : 92;
  const bottom = hasVector ? ubTop + 66 : 256;
  const head = { id: "arrowhead", markerUnits: "userSpaceOnUse", markerWidth: 12, markerHeight: 14, refX: 8, refY: 7, orient: "auto" };
  return svg("svg", { viewBox: `0 ${top} 1186 ${bottom - top}`, role: "img", "aria-label": "Memory tiers" },
    svg("marker", head, svg("path", { d: "M0,0 L12,7 L0,14 z", fill: "var(--faint)" })),
    memory, hasCube ? cubeCore() : [], hasVector ? vectorCore() : []);
}

// Below this width the diagram's text would be too small, so the table stands alone.
const NARROWEST_DIAGRAM = 1000;

function tiersView() {
  const asTable = html("details", {}, html("summary", { class: "faint" }, "Every path, as a table"), flowTable());
  return fitted((width) => (width < NARROWEST_DIAGRAM ? flowTable() : [tierDiagram(), asTable]));
}

function roofline() {
  const tiers = [["hbm", "HBM", "var(--bad)"], ["l2", "L2", "var(--good)"], ["gm_to_l1", "L2 to L1", "var(--busy)"]]
    .map(([name, label, colour]) => ({ ...pathNamed(name), label, colour }))
    .filter((tier) => tier.bytes > 0);
  const ridge = (tier) => (1000 * report.peak_tflops) / tier.peak_gbps;
  const intensities = tiers.flatMap((tier) => [report.flops / tier.bytes, ridge(tier)]);
  const [low, high] = [Math.min(...intensities) / 3, Math.max(...intensities) * 3];
  const points = tiers.map((tier) => ({ ...tier, x: report.flops / tier.bytes, y: report.tflops }));
  const roof = (tier) => [[low, (low * tier.peak_gbps) / 1000], [ridge(tier), report.peak_tflops], [high, report.peak_tflops]];
  return [
    logPlot({
      points, lines: tiers.map((tier) => ({ colour: tier.colour, points: roof(tier) })),
      xLabel: "FLOP per byte", yLabel: "TFLOPS", height: 200, radius: 5,
    }),
    legend(points.map((point) => ({ ...point, label: `${point.label}: ${rounded(point.x)}` }))),
  ];
}

function tensorTable() {
  const row = (tensor) =>
    [tensor.name, size(tensor.size), rounded(tensor.hbm_reads), rounded(tensor.gm_reads), rounded(tensor.l1_reads), size(tensor.written)];
  return [
    cutShort(report.tensors, 12, (tensors) => table(["tensor", "size", "from HBM", "from L2", "from L1", "written"], tensors.map(row))),
    note(`Wasted: ${size(report.waste.padding)} on padding into L0, ${size(report.waste.short_rows)} on part-used sectors.`),
  ];
}
