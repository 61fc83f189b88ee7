// What would make the run faster: the changes that were tried, the needless waits and the critical path.
const gainOf = (trial) => 1 - trial.time_us / report.time_us;

function trialTable(title, trials, describe) {
  if (trials.length === 0) return [];
  function row(trial) {
    if (trial.time_us === undefined) return [describe(trial), "", "", "not timed"];
    const gain = `${trial.is_bound ? "at most " : ""}${tenthsOfPercent(gainOf(trial))}`;
    return [describe(trial), bar(Math.max(gainOf(trial), 0)), rounded(trial.time_us), gain];
  }
  return [html("h3", {}, title), cutShort(trials, 10, (listed) => table([prose("change"), barColumn, "µs", "gain"], listed.map(row)))];
}

function whatIfTables() {
  const trials = report.what_if.filter((trial) => !report.needless_waits.some((wait) => wait.advice === trial.change));
  const change = (trial) => [trial.change, " ", lineLink(trial), trial.flags ? html("code", { class: "flags faint" }, trial.flags) : []];
  return [
    trialTable("What you can change", trials.filter((trial) => trial.changed_by === "user"), change),
    trialTable("Needless waits", report.needless_waits, (wait) => [wait.advice, " ", lineLink(wait)]),
    trialTable("What only another chip could", trials.filter((trial) => trial.changed_by !== "user"), change),
  ].flat();
}

const DOINGS = {
  work: "at work", hbm_queue: "queueing at HBM", l2_queue: "queueing at L2", shared_lines: "sharing lines with other cores",
  latency: "awaiting GM's answer", issue: "issuing", flag: "awaiting a flag",
};

function criticalPath() {
  const share = (step) => step.cycles / Math.max(report.cycles, 1);
  const row = (step) =>
    [[step.pipe, " ", DOINGS[step.doing] ?? "", " ", lineLink(step)], bar(share(step)), grouped(step.cycles), percent(share(step))];
  return cutShort(report.critical_path, 6, (steps) => table([prose("step"), barColumn, "cycles", "share"], steps.map(row)));
}
