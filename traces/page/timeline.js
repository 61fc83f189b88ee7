// A canvas with a row for each pipe. The wheel zooms, dragging pans, and a double click shows all again.
// `textOf(line, cycle)` is what a slice's caption says of its line.
function timelineView(timeline, textOf) {
  const [width, rowHeight, gutter, ruler] = [1200, 17, 160, 20];
  const colours = { mte2: "#e08a1e", mte1: "#7c5cd6", cube: "#2563c9", fixpipe: "#15803d", vector: "#0e9aa7", mte3: "#b0458b" };
  const tracks = timeline.tracks;
  if (tracks.length === 0) return note("No instruction ran in this window.");
  const canvas = html("canvas", { id: "timeline", width: 2 * width, height: 2 * (ruler + rowHeight * tracks.length) });
  const caption = note("Scroll to zoom, drag to pan, double-click to see it all.");
  const whole = [
    Math.min(...tracks.map((track) => track.slices[0])),
    Math.max(...tracks.map((track) => track.slices.at(-3) + track.slices.at(-2))),
  ];
  let [from, to] = whole;
  const place = (cycle) => gutter + ((cycle - from) / (to - from)) * (width - gutter);
  const cycleAt = (event) => from + (((event.offsetX / canvas.clientWidth) * width - gutter) / (width - gutter)) * (to - from);

  function draw() {
    const pen = canvas.getContext("2d");
    pen.setTransform(2, 0, 0, 2, 0, 0);
    pen.clearRect(0, 0, width, canvas.height);
    pen.font = "11px system-ui, sans-serif";
    tracks.forEach(({ name, pipe, slices }, row) => {
      const top = ruler + row * rowHeight;
      pen.fillStyle = colours[pipe] ?? "#667085";
      for (let i = 0; i < slices.length; i += 3) {
        const left = Math.max(place(slices[i]), gutter);
        const length = Math.min(place(slices[i] + slices[i + 1]), width) - left;
        if (length > 0) pen.fillRect(left, top + 1, length > 4 ? length - 0.7 : length, rowHeight - 3);
      }
      pen.fillStyle = "#1c2430";
      pen.fillText(name, 0, top + 12);
    });
    pen.fillText("cycle", 0, 12);
    for (let i = 0; i < 8; i++) {
      const cycle = from + ((to - from) * i) / 8;
      pen.fillText(`|${Math.round(cycle).toLocaleString("en")}`, place(cycle) - 2, 12);
    }
    canvas.dataset.span = to - from;
  }

  function show(start, span) {
    const length = Math.min(Math.max(span, 8), whole[1] - whole[0]);
    from = Math.min(Math.max(start, whole[0]), whole[1] - length);
    to = from + length;
    draw();
  }

  function describe(event) {
    const track = tracks[Math.floor(((event.offsetY / canvas.clientWidth) * width - ruler) / rowHeight)];
    const cycle = cycleAt(event);
    for (let i = 0; track && i < track.slices.length; i += 3) {
      const [start, length, line] = track.slices.slice(i, i + 3);
      if (cycle < start || cycle > start + length) continue;
      caption.textContent = `${length} cycles from ${start}, ${textOf(line, start).slice(0, 200)}`;
    }
  }

  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const [factor, anchor] = [event.deltaY > 0 ? 1.4 : 1 / 1.4, cycleAt(event)];
    show(anchor - (anchor - from) * factor, (to - from) * factor);
  }, { passive: false });
  canvas.addEventListener("pointermove", (event) =>
    event.buttons ? show(from - (event.movementX / canvas.clientWidth) * (to - from), to - from) : describe(event));
  canvas.addEventListener("dblclick", () => show(whole[0], Infinity));
  draw();
  const cut = timeline.cut_at === null ? [] : note(`Cut at cycle ${timeline.cut_at}; choose another part with --trace-window.`);
  return [canvas, caption, cut];
}
