// Which run the page shows, and links to its lines. A chain's page shows the totals, or with "?launch=2" the second
// launch as a run of its own. A place is {line, file}, and only C++ has lines in several files.
const launches = data.report.launches ?? [];
const shownLaunch = Number(new URLSearchParams(location.search).get("launch")) - 1;
const showsTotals = launches.length > 0 && !launches[shownLaunch];
const report = launches[shownLaunch] ?? data.report;

const linesOf = (text) => text.split(/\r\n|\r|\n/);
const launchLines = data.launch_sources.map(linesOf);
const programLines = launchLines[shownLaunch] ?? linesOf(data.source);
const cxxLines = new Map(Object.entries(data.files).map(([file, text]) => [file, linesOf(text)]));
const cxxFiles = [...cxxLines.keys()];
const isCxx = cxxLines.has(report.program) || report.lines.some((cost) => cost.file);

const anchorOf = ({ line, file }) => (cxxLines.has(file) ? `file${cxxFiles.indexOf(file)}-line${line}` : `line${line}`);
const lineName = ({ line, file }) => (cxxLines.has(file) ? `${file.split("/").at(-1)}:${line}` : `line ${line}`);
const launchTitle = (index) => `launch ${index + 1} (${launches[index].name})`;
const launchLink = (index) => html("a", { href: `?launch=${index + 1}` }, launchTitle(index));

// `launch` is the index of the launch whose line it is, if there are launches. The totals of a chain list none of
// their programs, so there a link leads to the launch's own page.
function lineLink(place, launch) {
  if (!place.line) return "";
  const page = showsTotals && !isCxx && launch !== undefined ? `?launch=${launch + 1}` : "";
  return html("a", { href: `${page}#${anchorOf(place)}` }, lineName(place));
}

function textAt({ line, file }, launch) {
  const lines = cxxLines.get(file) ?? launchLines[launch] ?? programLines;
  return (lines[line - 1] ?? "").trim();
}

function runFinding(finding, look = {}) {
  const lead = finding.launch !== undefined && launches.length > 1 ? [launchLink(finding.launch), ": "] : [];
  return findingBox(finding, (place) => lineLink(place, finding.launch), { lead, ...look });
}
