// A chain's page shows the totals, or with "?launch=2" the second launch as a run of its own.
const launches = data.report.launches ?? [];
const shownLaunch = Number(new URLSearchParams(location.search).get("launch")) - 1;
const showsTotals = launches.length > 0 && !launches[shownLaunch];
const linesOf = (text) => text.split(/\r\n|\r|\n/);
const launchLines = data.launch_sources.map(linesOf);
const launchTitle = (index) => `launch ${index + 1} (${launches[index].name})`;
// Only C++ has lines in several files. Its timeline numbers call sites, not lines.
const cxxFiles = Object.keys(data.files);
const hasCxx = (run) => cxxFiles.includes(run.program) || run.lines.some((cost) => cost.file);
const anchorOf = (line, file) => (cxxFiles.includes(file) ? `file${cxxFiles.indexOf(file)}-line${line}` : `line${line}`);
const lineName = (line, file) => (cxxFiles.includes(file) ? `${file.split("/").at(-1)}:${line}` : `line ${line}`);
const captionOf = (run, lines, line) => (hasCxx(run) ? data.sites[line - 1] : `line ${line}: ${(lines[line - 1] ?? "").trim()}`);
const launchLink = (index, line, file) =>
  html("a", { href: `?launch=${index + 1}${line ? `#${anchorOf(line, file)}` : ""}` }, line ? lineName(line, file) : launchTitle(index));

function launchTable() {
  const whole = Math.max(data.report.cycles, 1);
  const rows = launches.map((launch, index) => {
    const span = bar(launch.cycles / whole);
    span.firstChild.style.marginLeft = `${(100 * launch.start_cycle) / whole}%`;
    return [index === shownLaunch ? html("b", {}, launchTitle(index)) : launchLink(index), launch.status, span,
      `${rounded(launch.time_us)} µs`, `${launch.tasks}`, `${launch.cores_used}`, percent(launch.l2_hit_rate), launch.bound];
  });
  return [table(["launch", "status", "when", "time", "tasks", "cores", "L2 hits", "bound by"], rows),
    showsTotals ? [] : html("p", {}, html("a", { href: "?" }, "Back to the totals"))];
}

// The part of the chain's timeline that one launch takes.
function timelineOf(launch) {
  const end = launch.start_cycle + launch.cycles;
  const inside = (slices) => slices.filter((_, i) => slices[i - (i % 3)] >= launch.start_cycle && slices[i - (i % 3)] < end);
  const tracks = data.timeline.tracks.map((track) => ({ ...track, slices: inside(track.slices) }));
  return { tracks: tracks.filter((track) => track.slices.length > 0), cut_at: data.timeline.cut_at < end ? data.timeline.cut_at : null };
}

// The text of a line of whichever program is running at that cycle.
function lineInChain(line, cycle) {
  const index = launches.findLastIndex((launch) => launch.start_cycle <= cycle);
  return `${launchTitle(index)}: ${captionOf(launches[index], launchLines[index], line)}`;
}
