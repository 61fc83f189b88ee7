// The page for `cubesim diff`. The files may be anyone's, so no value is taken to have the type that it should.
const { before, after } = data;
const isNumber = (value) => typeof value === "number";

function shown(value) {
  if (value === null || value === undefined) return "-";
  if (isNumber(value)) return Number.isInteger(value) ? grouped(value) : rounded(value);
  return typeof value === "string" ? value : JSON.stringify(value);
}

// Only of a time is less known to be better.
function growth({ key, before: from, after: to }) {
  if (!isNumber(from) || !isNumber(to) || from === 0) return "";
  const isTime = /(^|\.)(time_us|cycles)$/.test(key) && from !== to;
  return html("span", isTime ? { class: to < from ? "good" : "bad" } : {}, signedPercent((to - from) / Math.abs(from)));
}

// The earlier value is the upper bar.
function pairOfBars(from, to, most = Math.max(from, to)) {
  if (!isNumber(from) || !isNumber(to) || !(most > 0)) return "";
  const earlier = bar(from / most);
  earlier.classList.add("earlier");
  return [earlier, bar(to / most)];
}

function changeTable(title, changes) {
  const row = (change) => [change.key, pairOfBars(change.before, change.after), shown(change.before), shown(change.after), growth(change)];
  return cutShort(changes, 40, (listed) => table([{ title, look: "prose key" }, barColumn, "before", "after", "change"], listed.map(row)));
}

function leftOut({ listed, count }) {
  return count > listed.length ? note(`This page has ${grouped(listed.length)} of ${grouped(count)} such changes.`) : [];
}

function filteredFigures(changes) {
  const filter = html("input", { type: "search", "aria-label": "Only keys that contain", placeholder: "Filter the keys" });
  const holder = html("div", {}, changeTable("key", changes));
  filter.addEventListener("input", () => refill(holder, changeTable("key", changes.filter(({ key }) => key.includes(filter.value)))));
  return [html("div", { class: "controls" }, filter), holder];
}

function sideView({ path, values }) {
  const what = [values.operation, values.chip].filter(Boolean).map(shown).join(" on ");
  return [
    html("p", {}, values.status ? badge(shown(values.status)) : [], html("code", {}, path), " ", what),
    values.status === "ok" && values.verdict ? html("p", {}, shown(values.verdict)) : [],
    values.schedule ? html("code", { class: "flags faint" }, shown(values.schedule)) : [],
  ];
}

function timeFigures() {
  const key = "time_us" in before.values ? "time_us" : "summary.time_us";
  const [from, to] = [before.values[key], after.values[key]];
  if (!isNumber(from) || !isNumber(to)) return [];
  return html("div", { class: "figures" },
    figure(`${rounded(from)} µs`, "before"), figure(`${rounded(to)} µs`, "after"), figure(growth({ key, before: from, after: to }), "change in time"));
}

function busyRows() {
  const keys = [...new Set([before, after].flatMap((side) => Object.keys(side.values)))].filter((key) => key.endsWith(".busy_ratio"));
  return keys.map((key) => {
    const ratios = [before, after].map(({ values }) => (isNumber(values[key]) ? values[key] : 0));
    return { pipe: key.split(".")[1], ratios };
  }).filter(({ ratios }) => ratios.some(Boolean)).map(({ pipe, ratios }) => [pipe, pairOfBars(...ratios, 1), ...ratios.map(percent)]);
}

function wordChanges(changes) {
  return changes.map((change) => [
    html("h3", {}, change.key),
    html("div", { class: "faint" }, `before: ${shown(change.before)}`), html("div", {}, `after: ${shown(change.after)}`),
  ]);
}

const changeCount = data.figures.count + data.part_times.count + data.words.count;
document.title = `cubesim: ${before.path} and ${after.path}`;
addSection("", true, html("h1", {}, changeCount === 0 ? "No differences" : "What changed"), timeFigures());
addSection("Before", false, sideView(before));
addSection("After", false, sideView(after));
if (busyRows().length > 0) addSection("Pipes: how busy", true, table(["pipe", { title: "", look: "bars" }, "before", "after"], busyRows()));
if (data.part_times.count > 0) addSection("Times of the parts, the largest changes first", true, changeTable("part", data.part_times.listed), leftOut(data.part_times));
if (data.figures.count > 0) addSection("Figures, the largest changes first", true, filteredFigures(data.figures.listed), leftOut(data.figures));
if (data.words.count > 0) addSection("Other changes", true, cutShort(data.words.listed, 40, wordChanges), leftOut(data.words));
