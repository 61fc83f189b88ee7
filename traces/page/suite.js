// The page for a suite: each case, why it passed or failed, and what was asked of it. Those that failed come first.
const exact = (value) => value.toLocaleString("en", { maximumSignificantDigits: Number.isInteger(value) ? 21 : 6 });
const demandsOf = (entry, kind) => (entry.demands ?? []).filter((demand) => demand.kind === kind);
const isExpected = (entry, finding) => demandsOf(entry, "finding").some((demand) => demand.name === finding.kind);

function boundsText({ min, max }) {
  if (min !== undefined && max !== undefined) return `from ${exact(min)} to ${exact(max)}`;
  return min === undefined ? `at most ${exact(max)}` : `at least ${exact(min)}`;
}

function valuesText({ values, verification }) {
  if (values === "match") return `${grouped(verification.compared)} values match`;
  return values === "wrong" ? `${grouped(verification.mismatches)} of ${grouped(verification.compared)} values are wrong` : `values ${values}`;
}

function whyItPassed(entry) {
  const reasons = [];
  const expected = demandsOf(entry, "finding").map((demand) => demand.name);
  const warnings = entry.findings.filter((finding) => !isExpected(entry, finding));
  const [budgets, baseline] = [demandsOf(entry, "budget"), demandsOf(entry, "baseline")];
  if (expected.length > 0) reasons.push(`it gives the findings that it should (${expected.join(", ")})`);
  else if (entry.sync !== "checked") reasons.push(`synchronisation is ${entry.sync}`);
  else if (warnings.length === 0) reasons.push("no hazards");
  if (warnings.length > 0) reasons.push(`${counted(warnings.length, "warning")}, which only \`strict\` would fail`);
  reasons.push(entry.verification?.passed === false ? `${valuesText(entry)}, which those findings excuse` : valuesText(entry));
  if (budgets.length > 0) reasons.push(`within ${counted(budgets.length, "budget")}`);
  if (baseline.length > 0) reasons.push("no worse than the baseline");
  return `Passed: ${reasons.join("; ")}.`;
}

function demandRow(entry, demand) {
  let [asked, found] = [demand.name, ""];
  if (demand.value !== undefined) [asked, found] = [`${demand.name} ${boundsText(demand)}`, exact(demand.value)];
  if (demand.kind === "values") found = valuesText(entry);
  if (demand.kind === "finding") found = demand.met ? "given" : "not given";
  let outcome = html("span", { class: "good" }, "met");
  if (demand.met === undefined) outcome = "not checked";
  if (demand.met === false) outcome = entry.status === "ok" ? "excused" : html("b", { class: "bad" }, "missed");
  return [demand.kind, asked, found, outcome];
}

function caseDetails(entry) {
  const placeText = ({ line, file }) => (file ? `${file.split("/").at(-1)}:${line}` : `line ${line}`);
  const demands = (entry.demands ?? []).map((demand) => demandRow(entry, demand));
  const box = (finding) => findingBox(finding, placeText, isExpected(entry, finding) ? { look: "expected" } : {});
  return html("div", { class: "more" },
    entry.operation ? note(`${entry.operation} on ${entry.chip}: ${grouped(entry.cycles)} cycles`) : [],
    demands.length > 0 ? table([spare("kind"), { title: "asked", look: "prose key" }, prose("found"), ""], demands) : [],
    cutShort(entry.findings, 12, (findings) => findings.map(box)),
    entry.notes.map((text) => note(text)));
}

// The details are built when they are first opened, as a suite may have thousands of cases.
function caseView(entry, open) {
  const hasTime = entry.time_us !== undefined && entry.bound !== "deadlock";
  const view = html("details", { class: "case" },
    html("summary", {}, badge(entry.status), html("b", {}, entry.name),
      hasTime ? html("span", { class: "faint" }, ` ${rounded(entry.time_us)} µs`) : [],
      html("div", { class: `why ${entry.failure ? "bad" : "faint"}` }, entry.failure ?? whyItPassed(entry))));
  const fill = () => view.children.length === 1 && view.append(caseDetails(entry));
  view.addEventListener("toggle", fill);
  view.open = open;
  if (open) fill();
  return view;
}

const [MOST_CASES, MOST_OPEN_CASES] = [500, 20];
const summary = data.summary;
document.title = `cubesim: ${data.title}`;
addSection("", true, html("h1", {}, badge(summary.ok === summary.rows ? "ok" : "failed"), data.title),
  html("div", { class: "figures" },
    figure(`${summary.ok} of ${summary.rows}`, "cases passed"), figure(`${summary.failed}`, "failed"),
    figure(`${summary.errors}`, "could not be run"), figure(`${summary.compared} of ${summary.rows}`, "had their values compared")));
for (const [title, passed] of [["Cases that did not pass", false], ["Cases that passed", true]]) {
  const cases = data.cases.filter((entry) => (entry.status === "ok") === passed);
  const open = cases.length <= MOST_OPEN_CASES;
  if (cases.length > 0) addSection(title, true, cutShort(cases, MOST_CASES, (listed) => listed.map((entry) => caseView(entry, open))));
}
