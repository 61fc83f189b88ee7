// The sections of a sweep's page that add its rows up: the totals of each point, and what a profile holds.
const mostListed = 500;

function pointTable({ rows, summary }) {
  const kinds = [...new Set(rows.flatMap((row) => row.layer ?? []))];
  const incomplete = summary.points.some((point) => point.ok < point.rows);
  const header = [...summary.varied, "total µs", "TFLOPS", "from HBM", ...kinds.map((kind) => `${kind} µs`), ...(incomplete ? ["rows ok"] : [])];
  return cutShort(summary.points, mostListed, (points) => table(header, points.map((point) => [
    ...summary.varied.map((field) => String(point.values[field])),
    html("b", {}, rounded(point.time_us)), rounded(point.tflops), size(point.traffic.hbm_read ?? 0),
    ...kinds.map((kind) => rounded(point.time_us_by_layer[kind] ?? 0)), ...(incomplete ? [`${point.ok} of ${point.rows}`] : []),
  ])));
}

function skippedTasks(profile) {
  const header = ["type", "tasks", "µs", "share of the time", prose("why")];
  return cutShort(profile.skipped, 12, (list) => table(header, list.map((skipped) => [
    skipped.type, String(skipped.tasks), rounded(skipped.time_us), tenthsOfPercent(skipped.time_us / profile.time_us), skipped.reason,
  ])));
}

function tuningGains(profile) {
  if (profile.gains.length === 0) return note("No schedule that was tried is predicted to beat a measured time.");
  return [
    table(["product", "measured µs", "tuned µs", "µs saved in all", prose("schedule")], profile.gains.map((gain) => [
      gain.name, rounded(gain.measured_us), rounded(gain.tuned_us), rounded(gain.saved_us),
      html("code", { class: "flags schedule" }, gain.schedule ?? ""),
    ])),
    note(profile.fits_chip ? "A gain within the model's error may not be real." : "The chip is not the profile's, so these gains may come from the chip."),
  ];
}
