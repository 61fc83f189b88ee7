// Builds the page's elements. Strings become text nodes, so nothing in a report is ever parsed as markup.
const data = JSON.parse(document.getElementById("data").textContent);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function refill(element, ...children) {
  element.replaceChildren();
  filled(element, {}, children);
}

function addSection(title, wide, ...children) {
  const heading = title ? html("h2", {}, title) : [];
  document.getElementById("page").append(html("section", wide ? { class: "wide" } : {}, heading, children));
}

function button(label, action, attributes = {}) {
  const element = html("button", attributes, label);
  element.addEventListener("click", action);
  return element;
}

const figure = (value, label) => html("div", {}, html("b", {}, value), html("span", { class: "faint" }, label));
const note = (...text) => html("p", { class: "faint" }, text);
const badge = (status) => html("span", { class: `badge ${status}` }, status);

// Numbers

const grouped = (count) => Math.round(count).toLocaleString("en");
const rounded = (value) => Number(value.toPrecision(4)).toLocaleString("en", { maximumFractionDigits: 6 });
const percent = (fraction) => `${Math.round(100 * fraction)}%`;
const tenthsOfPercent = (fraction) => `${(Math.round(1000 * fraction) / 10).toFixed(1)}%`;
const signedPercent = (fraction) => `${fraction > 0 ? "+" : ""}${tenthsOfPercent(fraction)}`;
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);

function size(bytes) {
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  const amount = bytes / 1024 ** unit;
  return `${amount >= 1000 ? Math.round(amount) : Number(amount.toPrecision(3))} ${["B", "KiB", "MiB", "GiB", "TiB"][unit]}`;
}

function bar(busy, waiting = 0) {
  const part = (kind, share) => html("span", { class: kind, style: `width: ${100 * share}%` });
  return html("div", { class: "bar" }, part("busy", busy), part("waiting", waiting));
}

// Tables

// A heading is a string, or one of these, whose class its column takes. A narrow screen leaves out a spare column.
const prose = (title) => ({ title, look: "prose" });
const spare = (title) => ({ title, look: "spare" });
const barColumn = { title: "", look: "bars spare" };

function tableRow(cells, header = [], tag = "td") {
  return html("tr", {}, cells.map((cell, i) => html(tag, header[i]?.look ? { class: header[i].look } : {}, cell)));
}
const headerRow = (header) => tableRow(header.map((heading) => heading.title ?? heading), header, "th");
const table = (header, rows) => scroller(html("table", {}, headerRow(header), rows.map((row) => tableRow(row, header))));

// It is a stop for the Tab key only while there is something to scroll to.
function scroller(content) {
  const holder = html("div", { class: "scroller" }, content);
  new ResizeObserver(() => {
    holder.tabIndex = holder.scrollWidth > holder.clientWidth ? 0 : -1;
  }).observe(holder);
  return holder;
}

// The first entries of a long list as `show` draws them, and a button that shows the rest.
function cutShort(entries, limit, show) {
  const holder = html("div", { tabindex: -1 }, show(entries.slice(0, limit)));
  if (entries.length <= limit) return holder;
  const showAll = button("Show all", () => {
    refill(holder, show(entries));
    holder.focus({ preventScroll: true });
  });
  holder.append(note(`These are the first ${limit} of ${entries.length}. `, showAll));
  return holder;
}

// Drawings

// `draw(width)` is called for each width that the page gives, so that text is never scaled down with a drawing.
function fitted(draw) {
  let width = Math.min(document.documentElement.clientWidth, 1200);
  const holder = html("div", {}, draw(width));
  new ResizeObserver(() => {
    if (holder.clientWidth === width || holder.clientWidth === 0) return;
    width = holder.clientWidth;
    refill(holder, draw(width));
  }).observe(holder);
  return holder;
}

const legend = (entries) => html("p", { class: "series-key" },
  entries.map(({ label, colour }) => html("span", {}, html("span", { class: "swatch", style: `background: ${colour}` }), label)));
