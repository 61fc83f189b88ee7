// The top of a run's page. A sound run leads with its time and its verdict, and any other with what is wrong.
const isSound = report.status === "ok";
const hangs = report.bound === "deadlock";

function valuesWord(check) {
  if (!check) return "not compared";
  if (check.inconclusive) return "inconclusive";
  return check.passed ? "match" : `${grouped(check.mismatches)} wrong`;
}

function timeFigures() {
  const cores = `${report.cores_used} of ${report.chip_cores} cores`;
  if (hangs) return figure(grouped(report.cycles), `cycles before it hung, on ${cores}`);
  const [low, high] = report.time_range_us;
  const figures = [figure(`${rounded(report.time_us)} µs`, report.calibrated ? "calibrated chip" : "chip not calibrated")];
  if (high !== undefined) figures.push(figure(`${rounded(low)} to ${rounded(high)}`, "µs, 4 measurements in 5"));
  figures.push(figure(grouped(report.cycles), `cycles on ${cores}`));
  if (report.peak_tflops) figures.push(figure(rounded(report.tflops), `TFLOPS of ${rounded(report.peak_tflops)}`));
  if (report.vector_elements) {
    const rate = report.vector_elements / report.time_us / 1000;
    figures.push(figure(rounded(rate), `G elements a second on ${report.vector_cores_used} vector cores`));
  }
  if (report.yardstick_us) figures.push(figure(`${rounded(report.yardstick_us)} µs`, "by cubesim's own schedule"));
  return figures;
}

function faults() {
  const check = report.verification;
  const fault = (kind, text) => (text ? html("div", { class: "finding error" }, html("b", {}, `${kind}: `), text) : []);
  return [
    cutShort(report.findings, 12, (findings) => findings.map((finding) => runFinding(finding))),
    fault("wrong values", check?.first_mismatch), fault("inconclusive", check?.inconclusive),
  ];
}

function verdictLines() {
  const [first, ...rest] = report.verdict.split(/(?<=\.) /);
  return [html("p", { class: "verdict" }, first), rest.map((sentence) => html("p", {}, sentence))];
}

function headline() {
  const title = launches[shownLaunch] ? launchTitle(shownLaunch) : report.operation;
  const checks = [figure(valuesWord(report.verification), "values"), figure(report.sync, "synchronisation")];
  const figures = html("div", { class: "figures" }, timeFigures(), checks);
  const schedules = [report.schedule, report.pypto_schedule, report.catlass_schedule].filter(Boolean);
  return [
    html("h1", {}, badge(report.status), `${title} on ${report.chip}`),
    isSound ? [figures, verdictLines(), faults()] : [faults(), figures],
    schedules.map((schedule) => html("code", { class: "flags faint" }, schedule)),
    cutShort(report.notes, 8, (notes) => notes.map((text) => note(text))),
  ];
}
