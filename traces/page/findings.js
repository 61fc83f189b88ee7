// A finding, with its places and its cure. `link(place)` makes the text or the link for {line, file}.
function findingBox(finding, link, { tag = "div", look = finding.severity, lead = [], attributes = {} } = {}) {
  const times = finding.count > 1 ? ` (${finding.count} times)` : "";
  const withCallers = (place) => [link(place), place.callers.map((caller) => [" from ", link(caller)])];
  const root = finding.places[finding.root_place];
  const others = finding.places.filter((place) => place !== root);
  const listed = others.map((place, i) => [i > 0 ? ", " : "", withCallers(place)]);
  return html(tag, { class: `finding ${look}`, ...attributes },
    html("b", {}, `${finding.kind}${times}: `), lead, finding.message,
    root ? html("div", {}, "The cause: ", withCallers(root), others.length > 0 ? [". Also stopped: ", listed] : []) : [],
    !root && others.length > 0 ? html("div", {}, "At ", listed) : [],
    finding.trial ? html("div", {}, finding.trial) : [],
    finding.cure.map((edit) => editLine(edit, link)));
}

function editLine(edit, link) {
  const [lead, tail] = { insert_before: ["before ", ", add"], insert_after: ["after ", ", add"], remove: ["remove ", ""] }[edit.action];
  return html("div", { class: "edit" }, lead, link({ line: edit.line }), `${tail}: `, html("code", {}, edit.text));
}

// A hang is marked at the wait that holds up the others, and anything else where it comes to light.
const blamedPlace = (finding) => finding.places[finding.root_place] ?? finding.places.at(-1);
