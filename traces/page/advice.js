// What would make the run faster: the changes that were tried, the needless waits and the critical path.
const gainOf = (trial) => 1 - trial.time_us / report.time_us;

function trialTable(title, trials, describe) {
  if (trials.length === 0) return [];
  const row = (trial) => [describe(trial), bar(Math.max(gainOf(trial), 0)), rounded(trial.time_us), tenthsOfPercent(gainOf(trial))];
  return [html("h3", {}, title), cutShort(trials, 10, (listed) => table([prose("change"), barColumn, "µs", "gain"], listed.map(row)))];
}

function whatIfTables() {
  const trials = report.what_if ?? [];
  const change = (trial) => [trial.change, " ", lineLink(trial), trial.flags ? html("code", { class: "flags faint" }, trial.flags) : []];
  return [
    trialTable("What you can change", trials.filter((trial) => trial.changed_by === "user"), change),
    trialTable("Needless waits", report.needless_waits ?? [], (wait) => [lineLink(wait), ": ", wait.advice]),
    trialTable("What only another chip could", trials.filter((trial) => trial.changed_by !== "user"), change),
  ].flat();
}

const DOINGS = { work: "working", issue: "issuing", flag: "passing a flag", barrier: "at a barrier", start: "starting" };

function criticalPath() {
  const share = (step) => step.cycles / Math.max(report.cycles, 1);
  const row = (step) =>
    [[step.pipe, " ", DOINGS[step.doing] ?? "", " ", lineLink(step)], bar(share(step)), grouped(step.cycles), percent(share(step))];
  return cutShort(report.critical_path, 6, (steps) => table([prose("step"), barColumn, "cycles", "share"], steps.map(row)));
}
