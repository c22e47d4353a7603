// The dialog that shows one row whole, and its history.

import { byId } from "./dom.js";
import { showHistory } from "./history.js";
import { indent } from "./json.js";

let loading = new AbortController();

export function showDetail(table, key, row) {
  loading.abort();
  loading = new AbortController();
  byId("detail-title").textContent = [table.name, key?.join(", ")].join(" ");
  byId("detail-row").textContent = indent(row);
  byId("history").hidden = true;
  byId("detail").showModal();
  byId("detail").scrollTop = 0;
  if (table.history && key) showHistory(byId("history"), [["table", table.name], ...key.map((value) => ["eq", value])], loading.signal);
}
