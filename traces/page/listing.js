// A program's text, with the cost and the findings of each line.
const [MOST_LINES, WHOLE_FILE_LINES, NEARBY_LINES] = [3000, 400, 8];
const LISTING_HEADER = ["line", spare("pipe"), spare("runs"), barColumn, "busy", "waiting", { title: "", look: "source" }];
const folds = new Set();

// Each stands for lines that are left out until they are asked for.
function foldRow(first, last, source) {
  const fold = { first, last, source };
  const show = button("Show", () => unfold(fold, first, first + MOST_LINES).focus({ preventScroll: true }));
  fold.row = html("tr", { class: "fold" },
    html("td", { colspan: LISTING_HEADER.length, class: "faint" }, `Lines ${first} to ${last} are left out. `, show));
  folds.add(fold);
  return fold.row;
}

// Returns the row of the first line that it shows.
function unfold(fold, from, to) {
  folds.delete(fold);
  const rows = rowsOf(fold.source, fold.first, fold.last, (line) => line >= from && line < to);
  fold.row.replaceWith(...rows);
  return rows.find((row) => row.id);
}

function lineRows(source, line) {
  function costCells(cost) {
    const [busy, waiting] = [cost.busy_cycles, cost.waiting_cycles].map((cycles) => shareOfPipe(cost.pipe, cycles));
    const shown = (share) => (share > 0 ? tenthsOfPercent(share) : "");
    return [cost.pipe, cost.count ? grouped(cost.count) : "", bar(busy, waiting), shown(busy), shown(waiting)];
  }
  // One line may run on several pipes.
  const [first = ["", "", "", "", ""], ...further] = (source.costs.get(line) ?? []).map(costCells);
  const findings = source.findings.filter((finding) => blamedPlace(finding).line === line);
  const row = tableRow([`${line}`, ...first, source.lines[line - 1]], LISTING_HEADER);
  row.id = anchorOf({ line, file: source.file });
  row.tabIndex = -1;
  if (findings.some((finding) => finding.severity === "error")) row.classList.add("blamed");
  return [
    row,
    ...further.map((cells) => tableRow(["", ...cells, ""], LISTING_HEADER)),
    ...findings.map((finding) => html("tr", {}, runFinding(finding, { tag: "td", attributes: { colspan: LISTING_HEADER.length } }))),
  ];
}

function rowsOf(source, first, last, isShown) {
  const rows = [];
  for (let line = first; line <= last; line++) {
    if (isShown(line)) {
      rows.push(...lineRows(source, line));
      continue;
    }
    const start = line;
    while (line < last && !isShown(line + 1)) line++;
    rows.push(foldRow(start, line, source));
  }
  return rows;
}

// Of the program, or of one file of C++; null for a file that has nothing to show. A long file shows only what is
// near its findings, their callers and its costs.
function listing(lines, file) {
  const isHere = (place) => place !== undefined && (file === undefined || place.file === file);
  const costs = new Map();
  for (const cost of report.lines.filter(isHere)) costs.set(cost.line, [...costs.get(cost.line) ?? [], cost]);
  const findings = showsTotals && !isCxx ? [] : report.findings;
  const named = findings.flatMap((finding) => finding.places).flatMap((place) => [place, ...place.callers]);
  const timed = file === undefined ? [] : data.timeline.places;
  const marked = [...named, ...report.lines, ...timed].filter(isHere).map((place) => place.line);
  if (file !== undefined && marked.length === 0) return null;

  const near = new Set();
  for (const mark of marked) {
    if (near.size >= MOST_LINES) break;
    for (let line = mark - NEARBY_LINES; line <= mark + NEARBY_LINES; line++) near.add(line);
  }
  const source = { lines, file, costs, findings: findings.filter((finding) => isHere(blamedPlace(finding))) };
  const count = lines.at(-1) === "" ? lines.length - 1 : lines.length;
  const rows = rowsOf(source, 1, count, (line) => count <= WHOLE_FILE_LINES || near.has(line));
  return html("table", { class: "listing" }, headerRow(LISTING_HEADER), rows);
}

// Marks the line that an anchor names, and takes the keyboard there.
function reachLine(anchor) {
  const line = Number(anchor.match(/line(\d+)$/)?.[1]);
  const holds = (fold) => line >= fold.first && line <= fold.last && anchorOf({ line, file: fold.source.file }) === anchor;
  const fold = [...folds].find(holds);
  if (fold) unfold(fold, line - NEARBY_LINES, line + NEARBY_LINES);
  document.querySelector(".reached")?.classList.remove("reached");
  if (!line) return;
  const row = document.getElementById(anchor);
  row?.classList.add("reached");
  row?.scrollIntoView();
  row?.focus();
}
