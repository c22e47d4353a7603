// All text reaches the page through these functions, as text nodes and never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const cell = (content, className = "") => element("td", { className }, content);

// fillTable replaces a table's contents. A heading is a text, or {number: text} for a column of numbers.
export function fillTable(table, headings, rows) {
  const head = headings.map((h) => element("th", { scope: "col", className: h.number ? "number" : "" }, h.number ?? h));
  table.replaceChildren(element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...rows));
}

// shorten keeps a huge value from making the page slow. The row's dialog has all of it.
export const shorten = (text, length = 6000) => (text.length > length ? `${text.slice(0, length)}…` : text);

export const formatCount = (n) => Math.round(n).toLocaleString("en-US");

export const plural = (n, noun) => `${formatCount(n)} ${noun}${n === 1 ? "" : "s"}`;

export function formatBytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let unit = 0;
  for (; n >= 1024 && unit < units.length - 1; unit++) n /= 1024;
  return `${n.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}
