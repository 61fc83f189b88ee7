// The launches of a chain, or of C++ that launches its own kernels.
function launchTable() {
  const whole = Math.max(data.report.cycles, 1);
  function launchRow(launch, index) {
    const span = bar(launch.cycles / whole);
    span.firstChild.style.marginLeft = `${(100 * launch.start_cycle) / whole}%`;
    return [
      index === shownLaunch ? html("b", {}, launchTitle(index)) : launchLink(index),
      html("span", { class: launch.status === "ok" ? "" : "bad" }, launch.status), span, rounded(launch.time_us),
      `${launch.tasks}`, `${launch.cores_used}`, percent(launch.l2_hit_rate), launch.bound,
    ];
  }
  const header = [prose("launch"), "status", { ...barColumn, title: "when" }, "µs", spare("tasks"), spare("cores"), spare("L2 hits"), "bound by"];
  return [
    cutShort(launches, 30, (listed) => table(header, listed.map(launchRow))),
    showsTotals ? [] : html("p", {}, html("a", { href: "?" }, "Back to the totals")),
  ];
}
