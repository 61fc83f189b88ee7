// The page for one run.
const report = launches[shownLaunch] ?? data.report;
const sourceLines = launchLines[shownLaunch] ?? linesOf(data.source);
const [MOST_LINES, WHOLE_FILE_LINES, NEARBY_LINES] = [5000, 400, 8];
const isCxx = hasCxx(report);
const lineLink = (line, file) => (line ? html("a", { href: `#${anchorOf(line, file)}` }, lineName(line, file)) : "");
const findingLink = (finding, { line, file }) =>
  finding.launch === undefined ? lineLink(line, file) : launchLink(finding.launch, line, file);
const placeLinks = (finding, place) =>
  html("span", {}, " ", findingLink(finding, place), place.callers.map((caller) => [" from ", findingLink(finding, caller)]));

function findingBox(finding, tag = "div", more = {}) {
  const times = finding.count > 1 ? ` (${finding.count} times)` : "";
  return html(tag, { class: `finding ${finding.severity}`, ...more }, html("b", {}, `${finding.kind}${times}: `),
    finding.launch === undefined ? [] : [launchLink(finding.launch), ": "],
    finding.message, finding.places.map((place) => placeLinks(finding, place)),
    finding.trial ? html("div", {}, finding.trial) : "", finding.cure.map(editLine));
}

function editLine(edit) {
  const [lead, tail] = { insert_before: ["before ", ", add"], insert_after: ["after ", ", add"], remove: ["remove ", ""] }[edit.action];
  return html("div", { class: "edit" }, lead, lineLink(edit.line), `${tail}: `, html("code", {}, edit.text));
}

function headline() {
  const check = report.verification;
  let values = "not compared";
  if (check) values = check.passed ? "match" : `${check.mismatches} wrong`;
  if (check?.inconclusive) values = "inconclusive";
  document.title = `cubesim: ${report.operation}`;
  addSection("", true,
    html("h1", {}, html("span", { class: `badge ${report.status}` }, report.status), `${report.operation} on ${report.chip}`),
    html("div", { class: "figures" },
      figure(`${rounded(report.time_us)} µs`, report.calibrated ? "calibrated chip" : "chip not calibrated"),
      figure(report.cycles.toLocaleString("en"), `cycles on ${report.cores_used} of ${report.chip_cores} cores`),
      report.peak_tflops || !report.vector_elements ? figure(rounded(report.tflops), `TFLOPS of ${rounded(report.peak_tflops)}`) : [],
      report.vector_elements
        ? figure(rounded(report.vector_elements / report.time_us / 1000), `G elements a second on ${report.vector_cores_used} vector cores`)
        : [],
      figure(values, "values"), figure(report.sync, "synchronisation")),
    html("p", { class: "verdict" }, report.verdict),
    html("code", { class: "faint" }, report.schedule ?? ""),
    [report.pypto_schedule, report.catlass_schedule].filter(Boolean).map((line) => html("div", {}, html("code", { class: "faint" }, line))),
    report.notes.map(note), check?.first_mismatch ? note(check.first_mismatch) : [],
    check?.inconclusive ? note(check.inconclusive) : [],
    report.findings.slice(0, 50).map((finding) => findingBox(finding)));
}

function pipeRows() {
  const order = ["mte2", "mte1", "cube", "fixpipe", "scalar", "vector_mte2", "vector", "vector_mte3", "vector_scalar"];
  return order.filter((name) => report.pipes[name]?.cores).map((name) => {
    const pipe = report.pipes[name];
    const total = Math.max(report.cycles * pipe.cores, 1);
    const wait = pipe.waits[0];
    return [name, bar(pipe.busy_cycles / total, pipe.waiting_cycles / total), percent(pipe.busy_cycles / total),
      percent(pipe.waiting_cycles / total), wait ? html("span", {}, wait.on_core ? `${wait.on_core} core's ` : "", `${wait.for_pipe} `, lineLink(wait.line, wait.file)) : ""];
  });
}

function roofline() {
  if (report.flops === 0 || report.peak_tflops === 0) return note("No mmad ran.");
  const tiers = [["hbm", "HBM", "#c0262d"], ["gm_to_l1", "GM to L1", "#2563c9"]]
    .map(([name, label, colour]) => ({ ...report.paths.find((path) => path.name === name), label, colour }))
    .filter((tier) => tier.bytes > 0);
  const ridge = (tier) => (1000 * report.peak_tflops) / tier.peak_gbps;
  const intensities = tiers.flatMap((tier) => [report.flops / tier.bytes, ridge(tier)]);
  const [low, high] = [Math.min(...intensities) / 3, Math.max(...intensities) * 3];
  return logPlot({
    points: tiers.map((tier) => ({ ...tier, x: report.flops / tier.bytes, y: report.tflops })),
    lines: tiers.map((tier) => ({
      colour: tier.colour,
      points: [[low, (low * tier.peak_gbps) / 1000], [ridge(tier), report.peak_tflops], [high, report.peak_tflops]],
    })),
    xLabel: "FLOP per byte", yLabel: "TFLOPS", height: 230, named: true,
  });
}

// Of the program, or of one file of C++. A long file shows only what is near its costs, its findings and their callers.
function listing(lines, file) {
  const isHere = (place) => file === undefined || place.file === file;
  const costs = new Map(report.lines.filter(isHere).map((cost) => [cost.line, cost]));
  const named = report.findings.flatMap((finding) => finding.places).flatMap((place) => [place, ...place.callers]);
  const marked = [...costs.keys(), ...named.filter(isHere).map((place) => place.line)];
  const isShown = (line) => lines.length <= WHOLE_FILE_LINES || file === undefined || marked.some((mark) => Math.abs(mark - line) <= NEARBY_LINES);
  if (file !== undefined && marked.length === 0) return null;
  const share = (cost, cycles) => cycles / Math.max(report.cycles * (report.pipes[cost.pipe]?.cores ?? 1), 1);
  const shown = [...lines.entries()].filter(([index]) => isShown(index + 1));
  const rows = shown.slice(0, MOST_LINES).map(([index, text]) => {
    const cost = costs.get(index + 1);
    const row = tableRow(cost
      ? [`${index + 1}`, cost.pipe, `${cost.count || ""}`, bar(share(cost, cost.busy_cycles), share(cost, cost.waiting_cycles))]
      : [`${index + 1}`, "", "", ""]);
    row.id = anchorOf(index + 1, file);
    row.append(html("td", { class: "source" }, text));
    const here = report.findings.filter((finding) => (!showsTotals || isCxx) && finding.lines.at(-1) === index + 1 && isHere(finding.places.at(-1)));
    return [row, ...here.map((finding) => html("tr", {}, findingBox(finding, "td", { colspan: 5 })))];
  });
  return [html("table", { class: "listing" }, tableRow(["line", "pipe", "runs", "busy, waiting", ""], "th"), rows),
    shown.length > MOST_LINES ? note(`Only the first ${MOST_LINES} lines are shown.`) : []];
}

// Each cube core has a place of one width, which `sharers` of these cores divide.
function spread(kind, cores, sharers) {
  if (cores.length === 0) return;
  addSection(`Spread over the ${kind} cores: cycles at work`, true, svg("svg", { viewBox: "0 0 1200 60", role: "img" },
    cores.map((core) => {
      const [width, height] = [1200 / report.chip_cores / sharers, (60 * core.cycles) / Math.max(report.cycles, 1)];
      const name = core.vector === undefined ? `core ${core.core}` : `core ${core.core} vector ${core.vector}`;
      return svg("rect", { x: (core.core * sharers + (core.vector ?? 0)) * width, y: 60 - height, width: 0.85 * width, height,
        fill: kind === "cube" ? "#2563c9" : "#0e9aa7" }, svg("title", {}, `${name}: ${core.cycles} cycles`));
    })));
}

headline();
if (launches.length > 0) addSection("Launches", true, launchTable());
addSection("Memory tiers: bytes and share of peak bandwidth", true, tierDiagram(report));
addSection("Pipes", false, table(["pipe", "", "busy", "waiting", "mostly for"], pipeRows()),
  note("Shares of the whole run, over the cores that have the pipe. The report's busy_ratio leaves out the time in which a core had no work."));
addSection("Roofline", false, roofline());
addSection("Timeline", true, timelineView(launches[shownLaunch] ? timelineOf(report) : data.timeline,
  showsTotals ? lineInChain : (line) => captionOf(report, sourceLines, line)));
addSection("Tensors: times read, where 1 is the least", false,
  table(["tensor", "size", "from HBM", "from L2", "from L1", "written"], report.tensors.slice(0, 40).map((tensor) =>
    [tensor.name, size(tensor.size), rounded(tensor.hbm_reads), rounded(tensor.gm_reads), rounded(tensor.l1_reads), size(tensor.written)])),
  note(`Wasted: ${size(report.waste.padding)} on padding into L0, ${size(report.waste.short_rows)} on part-used sectors.`));
addSection("Critical path", false, table(["pipe", "", "share", ""], report.critical_path.slice(0, 6).map((step) =>
  [step.pipe, bar(step.cycles / report.cycles), percent(step.cycles / report.cycles), lineLink(step.line, step.file)])));
spread("cube", report.per_core.filter((core) => core.vector === undefined), 1);
spread("vector", report.per_core.filter((core) => core.vector !== undefined), 2);
if (!isCxx) addSection(showsTotals ? "Chain" : "Program", true, listing(sourceLines));
for (const file of isCxx ? cxxFiles : []) {
  const rows = listing(linesOf(data.files[file]), file);
  if (rows) addSection(file, true, rows);
}
