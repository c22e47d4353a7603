// The changes to a query's rows, as they happen.

import { get, patience, typed } from "./api.js";
import { formatTime, headings, kindCell, openingLine, pathsCell, valueCells } from "./cells.js";
import { showDetail } from "./detail.js";
import { byId, cell, element, fillTable, formatCount, plural } from "./dom.js";

const pollMilliseconds = 500;
const listedLines = 500;

const list = byId("changes");
const pause = () => new Promise((resume) => setTimeout(resume, pollMilliseconds));

function changeLine(table, change) {
  const row = change.new ?? change.outside ?? change.old;
  const time = table.history ? [cell(formatTime(change.time ?? ""), "time")] : [];
  if (!list.tHead.rows[0].cells.length) {
    fillTable(list, ["Row", "Change", ...time.map(() => "Time (UTC)"), "Changed", ...headings(row)], [...list.tBodies[0].rows]);
  }
  return openingLine(change.key, () => showDetail(table, change.key, row), kindCell(change), ...time, pathsCell(change), ...valueCells(row));
}

const gapLine = (text) => element("tr", { className: "gap" }, element("td", { colSpan: 1000 }, `Gap: ${text}`));

// addLines reports whether the oldest lines had to go.
function addLines(table, { gap, skipped, changes }) {
  const lines = changes.map((change) => changeLine(table, change));
  if (skipped) lines.unshift(gapLine(`${plural(skipped, "change")} came too fast to be listed.`));
  if (gap) lines.unshift(gapLine("changes may be missing here."));
  const body = list.tBodies[0];
  body.prepend(...lines.reverse());
  byId("changes-box").hidden = !body.rows.length;
  const surplus = [...body.rows].slice(listedLines);
  surplus.forEach((line) => line.remove());
  return surplus.length > 0;
}

// follow goes on until the signal ends it, or the server refuses the query.
export async function follow(table, query, signal) {
  fillTable(list, [], []);
  for (let cursor = "", trimmed = false; !signal.aborted; await pause()) {
    let status;
    try {
      const answer = await get("follow", typed(query, { cursor }), AbortSignal.any([signal, AbortSignal.timeout(patience)]));
      cursor = answer.cursor;
      trimmed = addLines(table, answer) || trimmed;
      status = `Following; the newest change is first.${trimmed ? ` Only the last ${formatCount(listedLines)} are listed.` : ""}`;
    } catch (error) {
      if (signal.aborted || error.error && error.status < 500) throw error;
      status = `Interrupted, and trying again: ${error.message}`;
    }
    if (byId("status").textContent !== status) byId("status").textContent = status;
  }
}
