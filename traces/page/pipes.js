// How the pipes and the cores spent their time. Every share is of the time that the cores had work, as the report's
// `busy_ratio` is.
const PIPE_KEYS = ["mte2", "mte1", "cube", "fixpipe", "mte3", "scalar", "vector_mte2", "vector", "vector_mte3", "vector_scalar"];
const cubeCores = report.per_core.filter((core) => core.vector === undefined);
const vectorCores = report.per_core.filter((core) => core.vector !== undefined);
const coreName = ({ core, vector }) => (vector === undefined ? `core ${core}` : `core ${core} vector ${vector}`);

const [cubeCycles, vectorCycles] = [cubeCores, vectorCores].map((cores) => sum(cores.map((core) => core.cycles)));
const shareOfPipe = (key, cycles) => cycles / Math.max(key.startsWith("vector") ? vectorCycles : cubeCycles, 1);

function pipeTable() {
  function row(key) {
    const pipe = report.pipes[key];
    const waiting = shareOfPipe(key, pipe.waiting_cycles);
    const wait = pipe.waits[0];
    const whose = wait?.on_core ? `${wait.on_core} core's ` : "";
    return [key, bar(pipe.busy_ratio, waiting), percent(pipe.busy_ratio), percent(waiting), wait ? [`${whose}${wait.for_pipe} `, lineLink(wait)] : ""];
  }
  return [
    table(["pipe", barColumn, "busy", "waiting", prose("mostly for")], PIPE_KEYS.filter((key) => report.pipes[key]?.cores).map(row)),
    note("Shares of the time that the cores had work."),
  ];
}

// Each cube core has a place of one width, which `sharers` of these cores divide.
function spread(cores, sharers) {
  const [tallest, labelHeight] = [60, 16];
  const cycles = cores.map((core) => core.cycles);
  const slowest = cores[cycles.indexOf(Math.max(...cycles))];
  function draw(width) {
    const place = width / report.chip_cores;
    function column(core) {
      const height = (tallest * core.cycles) / Math.max(report.cycles, 1);
      const x = place * (core.core + (core.vector ?? 0) * (0.85 / sharers));
      return svg("rect", { x, y: tallest - height, width: (0.8 * place) / sharers, height, fill: "var(--busy)" },
        svg("title", {}, `${coreName(core)}: ${grouped(core.cycles)} cycles`));
    }
    const numbered = Array.from({ length: report.chip_cores }, (_, core) => core).filter((core) => core % Math.ceil(24 / place) === 0);
    return svg("svg", { viewBox: `0 0 ${width} ${tallest + labelHeight}`, role: "img", "aria-label": "Cycles at work on each core" },
      cores.map(column),
      numbered.map((core) => svg("text", { x: place * (core + 0.4), y: tallest + 13, "text-anchor": "middle", class: "faint" }, `${core}`)));
  }
  const least = Math.min(...cycles);
  const range = least < slowest.cycles ? `from ${grouped(least)} to ${grouped(slowest.cycles)}, on ${coreName(slowest)}` : `${grouped(least)} on each`;
  return [fitted(draw), note(`Cycles at work: ${range}.`)];
}
