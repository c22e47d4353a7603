// The dialog that shows one row whole, and its history.

import { get } from "./api.js";
import { byId, cell, element, fillTable } from "./dom.js";

let loading = new AbortController();

// difference names the fields that a change gave new values.
function difference({ old, new: row }) {
  if (!old || !row) return row ? JSON.stringify(row) : "";
  const changed = Object.keys(row).filter((name) => JSON.stringify(old[name]) !== JSON.stringify(row[name]));
  return changed.map((name) => `${name}: ${JSON.stringify(old[name])} → ${JSON.stringify(row[name])}`).join("\n");
}

async function showHistory(table, key) {
  const parameters = new URLSearchParams([["table", table.name], ...key.map((value) => ["eq", value])]);
  const { signal } = (loading = new AbortController());
  byId("history-changes").replaceChildren();
  byId("history-note").textContent = "Loading…";
  try {
    const { changes, more } = await get("history", parameters, signal);
    fillTable(byId("history-changes"), ["Revision", "Change", "Fields"], changes.reverse().map((change) =>
      element("tr", {}, cell(JSON.stringify(change.revision) ?? ""), cell(change.kind, change.kind), cell(difference(change)))));
    byId("history-note").textContent = more ? "Older changes are left out." : changes.length ? "" : "No change of this row is kept.";
  } catch (error) {
    if (!signal.aborted) byId("history-note").textContent = error.message;
  }
}

export function showDetail(table, key, row) {
  loading.abort();
  byId("detail-title").textContent = [table.name, key?.join(", ")].join(" ");
  byId("detail-row").textContent = JSON.stringify(row, null, 2);
  byId("history").hidden = !(table.history && key);
  byId("detail").showModal();
  if (table.history && key) showHistory(table, key);
}
