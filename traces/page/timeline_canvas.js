// Draws tracks between two cycles, at the screen's own resolution, and says what lies under a point.
class TimelineCanvas {
  static ROW = 22;
  static RULER = 22;

  constructor(element) {
    this.element = element;
    this.tracks = [];
    this.from = 0;
    this.to = 1;
    this.width = 0;
    this.gutter = 0;  // the width of the labels
  }

  get cyclesPerPixel() {
    return (this.to - this.from) / (this.width - this.gutter);
  }

  xOf(cycle) {
    return this.gutter + (cycle - this.from) / this.cyclesPerPixel;
  }

  cycleAt(x) {
    return this.from + (x - this.gutter) * this.cyclesPerPixel;
  }

  topOf(track) {
    return TimelineCanvas.RULER + this.tracks.indexOf(track) * TimelineCanvas.ROW;
  }

  itemAt(x, y) {
    const track = this.tracks[Math.floor((y - TimelineCanvas.RULER) / TimelineCanvas.ROW)];
    return track && x >= this.gutter ? itemAt(track, this.cycleAt(x)) : undefined;
  }

  // "mte2", or among the cores of a chip "3 v0 mte2".
  labelOf({ id }) {
    const severalCores = this.tracks[0].id.core !== this.tracks.at(-1).id.core;
    return `${severalCores ? `${id.core} ` : ""}${id.vector === undefined ? "" : `v${id.vector} `}${id.pipe}`;
  }

  draw(chosen, cause) {
    const height = TimelineCanvas.RULER + TimelineCanvas.ROW * this.tracks.length;
    this.element.style.height = `${height}px`;
    this.width = this.element.clientWidth;
    this.element.width = this.width * devicePixelRatio;
    this.element.height = height * devicePixelRatio;
    const style = getComputedStyle(this.element);
    this.colour = (name) => style.getPropertyValue(`--${name}`);
    const pen = (this.pen = this.element.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px system-ui, sans-serif";
    this.gutter = Math.ceil(Math.max(...this.tracks.map((track) => pen.measureText(this.labelOf(track)).width))) + 8;
    if (this.width <= this.gutter) return;

    this.drawLabels();
    pen.beginPath();
    pen.rect(this.gutter, 0, this.width, height);
    pen.clip();
    this.drawRuler(height);
    for (const track of this.tracks) this.drawTrack(track);
    if (chosen) this.drawChoice(chosen, cause);
  }

  drawLabels() {
    this.pen.fillStyle = this.colour("faint");
    this.pen.fillText("cycle", 0, 13);
    this.tracks.forEach((track, row) => {
      const top = this.topOf(track);
      this.pen.fillStyle = this.colour("ink");
      this.pen.fillText(this.labelOf(track), 0, top + 15);
      if (row > 0 && coreName(track.id) === coreName(this.tracks[row - 1].id)) return;
      this.pen.fillStyle = this.colour("rule");
      this.pen.fillRect(0, top, this.width, 1);
    });
  }

  drawRuler(height) {
    const least = Math.max((this.pen.measureText(grouped(this.to)).width + 30) * this.cyclesPerPixel, 1);
    const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(least))).find((round) => round >= least);
    for (let cycle = Math.ceil(this.from / step) * step; cycle < this.to; cycle += step) {
      const [x, text] = [Math.round(this.xOf(cycle)), grouped(cycle)];
      this.pen.fillStyle = this.colour("rule");
      this.pen.fillRect(x, 2, 1, height);
      this.pen.fillStyle = this.colour("faint");
      if (x + 4 + this.pen.measureText(text).width <= this.width) this.pen.fillText(text, x + 4, 13);
    }
  }

  // Bars narrower than two pixels only tint them, by the share that they fill.
  drawTrack(track) {
    const { pen, width } = this;
    const top = this.topOf(track);
    const lookOf = (down, height, colour, opacity) => ({ top: top + down, height, colour, opacity, shares: new Float32Array(width + 1) });
    const looks = {
      latency: lookOf(3, 17, this.colour(track.id.pipe), 0.3),
      wait: lookOf(9, 5, this.colour("waiting"), 1),
      work: lookOf(3, 17, this.colour(track.id.pipe), 1),
    };
    // The result of the last instruction before the view may still be on its way.
    let first = Math.max(indexAfter(track, this.from) - 1, 0);
    while (first > 0 && track.items[first].kind !== "work") first--;
    let paleUntil = 0;
    for (const item of track.items.slice(first, indexAfter(track, this.to) + 1)) {
      if (item.kind === "wait") this.drawBar(looks.wait, item.start, item.end);
      if (item.kind !== "work") continue;
      this.drawBar(looks.latency, Math.max(item.end, paleUntil), item.done);
      paleUntil = Math.max(paleUntil, item.done);
      const { left, length } = this.drawBar(looks.work, item.start, item.end);
      if (length > 24) this.drawCaption(item, left, top, length);
    }
    for (const look of Object.values(looks)) {
      pen.fillStyle = look.colour;
      look.shares.forEach((share, x) => {
        if (share === 0) return;
        pen.globalAlpha = look.opacity * Math.min(0.15 + 0.85 * share, 1);
        pen.fillRect(x, look.top, 1, look.height);
      });
    }
    pen.globalAlpha = 1;
  }

  // Returns the part that is in view, in pixels.
  drawBar(look, start, end) {
    const left = this.xOf(Math.max(start, this.from));
    const length = this.xOf(Math.min(end, this.to)) - left;
    if (length >= 2) {
      this.pen.fillStyle = look.colour;
      this.pen.globalAlpha = look.opacity;
      this.pen.fillRect(left, look.top, length > 5 ? length - 1 : length, look.height);
    } else if (length > 0) {
      const inFirstPixel = Math.min(length, 1 - (left % 1));
      look.shares[Math.floor(left)] += inFirstPixel;
      look.shares[Math.floor(left) + 1] += length - inFirstPixel;
    }
    return { left, length };
  }

  drawCaption(item, left, top, length) {
    const fits = (text) => this.pen.measureText(text).width < length - 8;
    const text = textAt(item.place, launchAt(item.start));
    const caption = [`${item.place.line}: ${text}`, `${item.place.line}: ${text.split(/[ (<]/)[0]}`, `${item.place.line}`].find(fits);
    this.pen.fillStyle = this.colour("paper");
    if (caption) this.pen.fillText(caption, left + 4, top + 16);
  }

  // A frame round the item, and a dashed one round its cause, with a line between the two.
  drawChoice(chosen, cause) {
    const pen = this.pen;
    const xOf = (cycle) => Math.min(Math.max(this.xOf(cycle), -1e4), 1e4);
    const frame = (item) => pen.strokeRect(xOf(item.start), this.topOf(item.track) + 2, Math.max(xOf(item.done ?? item.end) - xOf(item.start), 1), 19);
    pen.strokeStyle = this.colour("ink");
    pen.lineWidth = 2;
    frame(chosen);
    if (!cause || chosen.kind === "work" || !this.tracks.includes(cause.track)) return;
    pen.lineWidth = 1.5;
    pen.beginPath();
    pen.moveTo(xOf(Math.min(cause.done ?? cause.end, chosen.end)), this.topOf(cause.track) + 11);
    pen.lineTo(xOf(chosen.end), this.topOf(chosen.track) + 11);
    pen.stroke();
    pen.setLineDash([3, 2]);
    frame(cause);
  }
}
