// What would make the run faster: the changes that were tried, the needless waits and the critical path.
const gainOf = (trial) => 1 - trial.time_us / report.time_us;

function trialTable(title, trials, describe) {
  if (trials.length === 0) return [];
  function row(trial) {
    if (trial.time_us === undefined) return [describe(trial), "", "", "not timed"];
    const gain = `${trial.is_bound ? "at most " : ""}${tenthsOfPercent(gainOf(trial))}`;
    return [describe(trial), bar(Math.max(gainOf(trial), 0)), rounded(trial.time_us), gain];
  }
  const rows = cutShort(trials, 10, (listed) => table([prose("change"), barColumn, "µs", "gain"], listed.map(row)));
  return html("div", { class: "trials" }, html("h3", {}, title), rows);
}

// A sentence, with a link in place of its mention of the line, or else after it.
function withLink(sentence, place) {
  const mention = place.line ? new RegExp(`\\bline ${place.line}\\b`).exec(sentence) : null;
  if (!mention) return [sentence, " ", lineLink(place)];
  const link = lineLink(place);
  link.textContent = mention[0];
  return [sentence.slice(0, mention.index), link, sentence.slice(mention.index + mention[0].length)];
}

// Most changes keep the run's own schedule, which is long.
function flagsOf({ flags }) {
  if (!flags) return [];
  const keepsSchedule = report.schedule && flags.endsWith(` ${report.schedule}`);
  return html("code", { class: "flags faint" }, keepsSchedule ? `${flags.slice(0, -report.schedule.length)}and this schedule` : flags);
}

function whatIfTables() {
  const trials = report.what_if.filter((trial) => !report.needless_waits.some((wait) => wait.advice === trial.change));
  const change = (trial) => [withLink(trial.change, trial), flagsOf(trial)];
  return [
    trialTable("What you can change", trials.filter((trial) => trial.changed_by === "user"), change),
    trialTable("Needless waits", report.needless_waits, (wait) => withLink(wait.advice, wait)),
    trialTable("What only another chip could", trials.filter((trial) => trial.changed_by !== "user"), change),
  ].flat();
}

const DOINGS = {
  work: "at work", hbm_queue: "queueing at HBM", l2_queue: "queueing at L2", shared_lines: "sharing L2 lines",
  latency: "awaiting GM's answer", issue: "issuing", flag: "awaiting a flag",
};

function criticalPath() {
  const share = (step) => step.cycles / Math.max(report.cycles, 1);
  const row = (step) =>
    [[step.pipe, " ", DOINGS[step.doing] ?? "", " ", lineLink(step)], bar(share(step)), grouped(step.cycles), percent(share(step))];
  return cutShort(report.critical_path, 6, (steps) => table([prose("step"), barColumn, "cycles", "share"], steps.map(row)));
}
