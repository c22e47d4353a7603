// The history of one row, as the dialog and the table's view both show it.

import { get } from "./api.js";
import { formatTime, kindCell, pathsCell } from "./cells.js";
import { cell, element, fillTable, shorten } from "./dom.js";

function changeLine(change) {
  const time = cell(change.time ? formatTime(change.time) : "", "time");
  const what = change.kind === "updated" ? pathsCell(change) : cell(shorten(change.new ?? change.old, 2000), "paths quiet");
  return element("tr", {}, time, cell(change.revision ?? ""), kindCell(change), what);
}

// showHistory fills a section, and returns the changes, newest first.
export async function showHistory(section, parameters, signal) {
  const heading = element("h3", {}, "History");
  const note = (text) => element("p", { className: "quiet" }, text);
  section.hidden = false;
  section.replaceChildren(heading, note("Loading…"));
  try {
    const { changes, more } = await get("history", parameters, signal);
    const list = element("table", { ariaLabel: "History, newest first" });
    fillTable(list, ["Time (UTC)", "Revision", "Change", "Values"], changes.reverse().map(changeLine));
    section.replaceChildren(heading, changes.length ? element("div", { className: "scroll" }, list) : note("No change of this row is kept."));
    if (more) section.append(note("Older changes are left out; worktable history prints them all."));
    return changes;
  } catch (error) {
    if (!signal.aborted) section.replaceChildren(heading, note(error.message));
    return [];
  }
}
