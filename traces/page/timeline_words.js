// What the timeline says: of an item, and of the cores and cycles that it has.
const LONGEST_QUOTE = 160;

function launchAt(cycle) {
  return launches.length > 0 ? Math.max(launches.findLastIndex((launch) => launch.start_cycle <= cycle), 0) : undefined;
}

function quoteOf(item) {
  if (!item.place.line) return "the end of its block";
  const launch = launchAt(item.start);
  const text = textAt(item.place, launch);
  const quote = text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text;
  return [lineLink(item.place, launch), " ", html("code", {}, quote)];
}

// Another core's pipe has its whole name.
const pipeSeenFrom = (item, id) => (coreName(id) === coreName(item.track.id) ? id.pipe : trackName(id));

function awaitedBy(wait) {
  const pipe = pipeSeenFrom(wait, wait.from);
  if (wait.stall === "room") return `room in the queue of ${pipe}`;
  if (wait.stall === "unit_flag") return `${pipe}, under the unit flag`;
  return pipe === wait.track.id.pipe ? "its own earlier instructions" : pipe;
}

function itemSentence(item) {
  const cycles = `${counted(item.end - item.start, "cycle")} from ${grouped(item.start)}`;
  const launch = launchAt(item.start);
  const who = html("b", {}, showsTotals && launches.length > 1 ? `${launchTitle(launch)}, ` : "", trackName(item.track.id));
  if (item.kind === "wait") return [who, ` waited ${cycles} for ${awaitedBy(item)}, at `, quoteOf(item)];
  if (item.kind === "work") {
    const latency = item.done > item.end ? `, and its result took ${grouped(item.done - item.end)} more` : "";
    return [who, ` worked ${cycles}${latency}, at `, quoteOf(item)];
  }
  if (launchAt(item.end) !== launch) return [who, ` was idle ${cycles}, until ${launchTitle(launchAt(item.end))} reached it`];
  if (item.track.id.pipe === "scalar") return [who, ` ran scalar code and issued instructions for ${cycles}`];
  return [who, ` was idle ${cycles}, until the scalar unit issued its next instruction`];
}

// Empty if there is nothing to say.
function causeSentence(item, cause) {
  if (item.kind === "wait" && cause) return [`It was held back by ${pipeSeenFrom(item, cause.track.id)}, at `, quoteOf(cause)];
  if (item.kind === "wait" && item.causeOn) return [`It was held back by an instruction of ${trackName(item.causeOn)} that this page does not have.`];
  if (item.kind === "wait") return ["No data instruction held it back, only flags and their issue."];
  if (item.kind === "idle" && cause) return ["Meanwhile ", itemSentence(cause)];
  return [];
}

// "0-3, 7"
function rangesOf(numbers) {
  const starts = numbers.filter((number) => !numbers.includes(number - 1));
  const ends = numbers.filter((number) => !numbers.includes(number + 1));
  return starts.map((start, i) => (start === ends[i] ? `${start}` : `${start}-${ends[i]}`)).join(",");
}

function coverageNote(timeline, cores) {
  const parts = [];
  const used = [...new Set(report.per_core.map((core) => core.core))];
  const isChosen = (core) => timeline.chosen_cores.length === 0 || timeline.chosen_cores.includes(core);
  const missing = used.filter((core) => !isChosen(core) || core >= timeline.first_given_up);
  if (missing.length > 0) {
    const why = timeline.first_given_up === undefined ? "as --trace-cores asked" : "as no more would fit";
    const had = cores.length === 0 ? "none" : `${cores.length === 1 ? "core" : "cores"} ${rangesOf(cores)}`;
    parts.push(`Of the ${counted(used.length, "core")} that ran, this page has ${had}, ${why}. For others, run again with `,
      html("code", {}, `--trace-cores ${rangesOf(missing)}`), ". ");
  }
  if (timeline.begin !== undefined || timeline.end !== undefined) {
    parts.push(`It has cycles ${grouped(timeline.begin ?? 0)} to ${grouped(timeline.end ?? data.report.cycles)}, as --trace-window asked. `);
  }
  if (timeline.cut_at !== undefined) {
    parts.push(`It is cut at cycle ${grouped(timeline.cut_at)} of ${grouped(data.report.cycles)}. For the next part, run again with `,
      html("code", {}, `--trace-window ${timeline.cut_at}:${data.report.cycles}`), ".");
  }
  return parts.length > 0 ? html("p", { id: "coverage" }, parts) : [];
}
