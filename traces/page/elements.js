// Builds the page's elements. Strings become text nodes, so nothing in a report is ever parsed as markup.
const data = JSON.parse(document.getElementById("data").textContent);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(2)) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function addSection(title, wide, ...children) {
  const heading = title ? html("h2", {}, title) : [];
  document.getElementById("page").append(html("section", wide ? { class: "wide" } : {}, heading, ...children));
}

const tableRow = (cells, tag = "td") => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
const table = (header, rows) => html("table", {}, tableRow(header, "th"), rows.map((row) => tableRow(row)));
const figure = (value, label) => html("div", {}, html("b", {}, value), html("span", { class: "faint" }, label));
const note = (text) => html("p", { class: "faint" }, text);

const rounded = (value) => Number(value.toPrecision(4)).toLocaleString("en", { maximumFractionDigits: 6 });
const percent = (fraction) => `${Math.round(100 * fraction)}%`;

function size(bytes) {
  const unit = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** unit).toPrecision(3))} ${["B", "KiB", "MiB", "GiB", "TiB"][unit]}`;
}

function bar(busy, waiting = 0) {
  const part = (kind, share) => html("span", { class: kind, style: `width: ${100 * share}%` });
  return html("div", { class: "bar" }, part("busy", busy), part("waiting", waiting));
}
