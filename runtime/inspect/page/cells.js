// How rows and changes look in a table.

import { cell, element, shorten } from "./dom.js";
import { isNumber, members, plain } from "./json.js";

export const headings = (row) => members(row).map(([name, value]) => (isNumber(value) ? { number: name } : name));

export const valueCells = (row) =>
  members(row).map(([, value]) => cell(shorten(plain(value)), value === "null" ? "null" : isNumber(value) ? "number" : ""));

// openingLine is a line that opens its row when it is clicked, unless the click has selected text.
export function openingLine(key, open, ...cells) {
  const button = element("button", { type: "button", ariaLabel: shorten(`Open row ${key?.join(", ") ?? ""}`, 100) }, "Open");
  const doubleClickMilliseconds = 400;
  let pending;
  function onclick(event) {
    clearTimeout(pending);
    if (event.target === button) open();
    else pending = setTimeout(() => getSelection().isCollapsed && open(), doubleClickMilliseconds);
  }
  return element("tr", { onclick }, cell(button), ...cells);
}

export function kindCell(change) {
  const kind = change.crossed ?? change.kind;
  return cell(kind, kind);
}

export const formatTime = (time) => time.replace("T", " ").replace("Z", "");

// pathsCell lists the values that a change has altered.
export function pathsCell({ changed = [], old, new: row, outside }) {
  const side = (value) => (value === undefined ? "(none)" : shorten(value, 2000));
  const lines = changed.map((d) => `${d.path}: ${side(d.old)} → ${side(d.new)}`);
  const isUpdate = outside || (old && row);
  return cell(lines.join("\n") || (isUpdate ? "nothing that is shown" : ""), lines.length ? "paths" : "paths quiet");
}
