// The timeline: which cores and cycles are in view, which item is chosen, and how the mouse and the keys change them.
const TIMELINE_HELP = [
  "Tall bars are instructions, pale ones are results on their way, and thin amber ones are waits. Click any, or a gap, to see why.",
  "Ctrl and the wheel zoom, as do +, - and 0. Dragging pans. The arrow keys move, Enter goes to the cause, Backspace returns, and L goes to the line.",
];

class Timeline {
  static FEWEST_CYCLES = 16;

  constructor(tracks) {
    this.tracks = tracks;
    this.cores = [...new Set(tracks.map((track) => track.id.core))];
    this.first = Math.min(...tracks.map((track) => track.items[0].start));
    this.last = Math.max(this.first + 1, ...tracks.map((track) => track.items.at(-1).end));
    this.chosen = undefined;
    this.trail = [];  // the items from which causes were followed

    const label = "Timeline. The arrow keys move among instructions and waits.";
    this.element = html("canvas", { id: "timeline", tabindex: 0, role: "application", "aria-label": label });
    this.canvas = new TimelineCanvas(this.element);
    Object.assign(this.canvas, { from: this.first, to: this.last });
    this.tip = html("div", { id: "tip", hidden: "" });
    this.panel = html("div", { id: "chosen", "aria-live": "polite" });
    this.extent = html("span", { id: "extent", class: "faint" });
    this.corePicker = html("select", { id: "core", "aria-label": "Core" },
      this.cores.map((core) => html("option", { value: core }, `core ${core}`)),
      this.cores.length > 1 ? html("option", { value: "all" }, `all ${this.cores.length} cores`) : []);

    this.corePicker.addEventListener("change", () => this.showCores());
    this.listenToPointer();
    this.element.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    this.element.addEventListener("keydown", (event) => this.onKey(event));
    new ResizeObserver(() => this.draw()).observe(this.element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    addEventListener("scroll", () => this.showTip());
    this.showCores();
  }

  view() {
    return html("div", {},
      html("div", { class: "controls" }, this.corePicker,
        button("+", () => this.zoom(0.5), { "aria-label": "Zoom in" }), button("−", () => this.zoom(2), { "aria-label": "Zoom out" }),
        button("Whole run", () => this.show(this.first, Infinity)), this.extent),
      this.element, this.panel, this.tip);
  }

  // What is in view

  get span() {
    return this.canvas.to - this.canvas.from;
  }

  draw() {
    this.canvas.draw(this.chosen, this.chosen && causeOf(this.chosen, this.tracks));
    this.extent.textContent = `cycles ${grouped(this.canvas.from)} to ${grouped(this.canvas.to)}`;
  }

  showCores() {
    const wanted = this.corePicker.value;
    this.canvas.tracks = this.tracks.filter((track) => wanted === "all" || track.id.core === Number(wanted));
    this.choose(this.canvas.tracks.includes(this.chosen?.track) ? this.chosen : undefined);
  }

  allowedSpan(span) {
    return Math.min(Math.max(span, Timeline.FEWEST_CYCLES), this.last - this.first);
  }

  show(from, span) {
    const length = this.allowedSpan(span);
    this.canvas.from = Math.min(Math.max(from, this.first), this.last - length);
    this.canvas.to = this.canvas.from + length;
    this.showTip();
    this.draw();
  }

  // The cycle `anchor` stays where it is. By default that is the chosen item's, or the middle.
  zoom(factor, anchor = this.focalCycle()) {
    const span = this.allowedSpan(this.span * factor);
    this.show(anchor - ((anchor - this.canvas.from) * span) / this.span, span);
  }

  pan(cycles) {
    this.show(this.canvas.from + cycles, this.span);
  }

  focalCycle() {
    const { from, to } = this.canvas;
    const inView = this.chosen && this.chosen.end >= from && this.chosen.start <= to;
    return inView ? (Math.max(this.chosen.start, from) + Math.min(this.chosen.end, to)) / 2 : (from + to) / 2;
  }

  // What is chosen

  choose(item) {
    this.chosen = item;
    this.draw();
    // Under a tall drawing the words would be out of sight.
    this.panel.classList.toggle("pinned", Boolean(item) && this.element.offsetHeight > innerHeight / 2);
    if (!item) return refill(this.panel, TIMELINE_HELP.map((text) => note(text)));
    const cause = causeOf(item, this.tracks);
    const inCanvas = (action) => () => {
      this.element.focus({ preventScroll: true });
      action();
    };
    const follow = cause ? button(item.kind === "work" ? "What came before" : "Go to the cause", inCanvas(() => this.follow())) : [];
    const back = this.trail.length > 0 ? button("Back", inCanvas(() => this.goBack())) : [];
    refill(this.panel, html("p", {}, itemSentence(item)), html("p", {}, causeSentence(item, cause), " ", follow, " ", back));
  }

  // Chooses the item, and brings its core and its cycles into view.
  goTo(item) {
    if (!item) return;
    if (!this.canvas.tracks.includes(item.track)) {
      this.corePicker.value = item.track.id.core;
      this.showCores();
    }
    if (item.end <= this.canvas.from || item.start >= this.canvas.to) this.show((item.start + item.end - this.span) / 2, this.span);
    this.choose(item);
    const top = this.element.getBoundingClientRect().top + this.canvas.topOf(item.track);
    const lowest = innerHeight - this.panel.offsetHeight - TimelineCanvas.ROW;
    scrollBy(0, Math.min(top, 0) + Math.max(top - lowest, 0));
  }

  follow() {
    const cause = this.chosen && causeOf(this.chosen, this.tracks);
    if (!cause) return;
    this.trail.push(this.chosen);
    this.goTo(cause);
  }

  goBack() {
    this.goTo(this.trail.pop());
  }

  // With nothing chosen, any step chooses the first item in view.
  step(along, down) {
    const { tracks, from } = this.canvas;
    if (!this.chosen) return this.goTo(itemNear(tracks[0], from));
    const { track, index } = this.chosen;
    if (along !== 0) return this.goTo(track.items[index + along]);
    const neighbour = tracks[tracks.indexOf(track) + down];
    if (neighbour) this.goTo(itemNear(neighbour, this.focalCycle()));
  }

  // Input

  onKey(event) {
    const sideways = (sign) => () => (event.shiftKey ? this.pan((sign * this.span) / 4) : this.step(sign, 0));
    const action = {
      ArrowLeft: sideways(-1),
      ArrowRight: sideways(1),
      ArrowUp: () => this.step(0, -1),
      ArrowDown: () => this.step(0, 1),
      Enter: () => this.follow(),
      Backspace: () => this.goBack(),
      Escape: () => this.choose(undefined),
      l: () => this.panel.querySelector("p:first-child a")?.click(),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      0: () => this.show(this.first, Infinity),
    }[event.key === "L" ? "l" : event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  // A plain turn of the wheel is left to the page. A pinch on a touchpad comes as the wheel with Ctrl.
  onWheel(event) {
    const [PIXELS_PER_DOUBLING, PIXELS_PER_UNIT] = [200, [1, 40, 800]];
    const [across, down] = [event.deltaX, event.deltaY].map((delta) => delta * PIXELS_PER_UNIT[event.deltaMode]);
    if (event.ctrlKey || event.metaKey) {
      this.zoom(2 ** (down / PIXELS_PER_DOUBLING), this.canvas.cycleAt(Math.max(event.offsetX, this.canvas.gutter)));
    } else if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
      this.pan((across || down) * this.canvas.cyclesPerPixel);
    } else {
      return;
    }
    event.preventDefault();
  }

  listenToPointer() {
    const LEAST_DRAG = 4;
    const on = (type, listener) => this.element.addEventListener(type, listener);
    const itemUnder = (event) => this.canvas.itemAt(event.offsetX, event.offsetY);
    let press;
    on("pointerdown", (event) => {
      if (event.button !== 0) return;
      press = { x: event.clientX, from: this.canvas.from, dragged: false };
      this.element.setPointerCapture(event.pointerId);
    });
    on("pointermove", (event) => {
      if (!press) return this.showTip(itemUnder(event), event);
      press.dragged ||= Math.abs(event.clientX - press.x) >= LEAST_DRAG;
      if (press.dragged) this.show(press.from - (event.clientX - press.x) * this.canvas.cyclesPerPixel, this.span);
    });
    on("pointerup", (event) => {
      if (!press || press.dragged) return;
      this.trail = [];
      this.showTip();
      this.choose(itemUnder(event));
    });
    on("lostpointercapture", () => (press = undefined));
    on("pointerleave", () => this.showTip());
    on("dblclick", (event) => this.zoom(0.25, this.canvas.cycleAt(Math.max(event.offsetX, this.canvas.gutter))));
  }

  // With no item, hides it.
  showTip(item, pointer) {
    this.tip.hidden = !item;
    if (!item) return;
    refill(this.tip, itemSentence(item));
    this.tip.style.left = "0";
    const left = Math.min(pointer.clientX + 12, document.documentElement.clientWidth - this.tip.offsetWidth - 4);
    const below = pointer.clientY + 16;
    const top = below + this.tip.offsetHeight > innerHeight ? pointer.clientY - this.tip.offsetHeight - 8 : below;
    Object.assign(this.tip.style, { left: `${left}px`, top: `${top}px` });
  }
}

function timelineView() {
  const [from, to] = launches[shownLaunch] ? [report.start_cycle, report.start_cycle + report.cycles] : [0, Infinity];
  const tracks = unpackTracks(data.timeline, from, to);
  if (tracks.length === 0) return [coverageNote(data.timeline, []), note("There is no instruction to show.")];
  const timeline = new Timeline(tracks);
  return [coverageNote(data.timeline, timeline.cores), timeline.view()];
}
