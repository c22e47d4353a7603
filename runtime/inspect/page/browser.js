// The rows of one table: a query's pages, or its changes as they happen.

import { get, isNumber, stream } from "./api.js";
import { showDetail } from "./detail.js";
import { byId, cell, element, fillTable, plural } from "./dom.js";
import { readForm, showForm } from "./form.js";

const pageRows = 50;
const keptChanges = 200;
const cellLength = 200;

let table, query;
let tokens; // of the pages up to the one that is shown
let nextToken;
let work = new AbortController();

export function stopWork() {
  work.abort();
  byId("follow").ariaPressed = "false";
}

// start runs the one request that the view has under way. Ending the last frees it in the server.
async function start(task) {
  stopWork();
  const { signal } = (work = new AbortController());
  byId("error").textContent = "";
  byId("status").textContent = "Loading…";
  try {
    await task(signal);
  } catch (error) {
    if (signal.aborted) return;
    stopWork();
    byId("error").textContent = error.message;
    byId("status").textContent = "";
  }
}

function valueCell(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  const shown = text.length > cellLength ? `${text.slice(0, cellLength)}…` : text;
  return cell(shown.replaceAll("\n", "↵"), value === null ? "null" : isNumber(value) ? "number" : "");
}

const headings = (row) => Object.entries(row).map(([name, value]) => (isNumber(value) ? { number: name } : name));

function rowLine(key, row, ...leading) {
  const open = element("button", { type: "button", ariaLabel: `Open row ${key?.join(", ") ?? ""}` }, "Open");
  return element("tr", { onclick: () => showDetail(table, key, row) }, cell(open), ...leading, ...Object.values(row).map(valueCell));
}

function showOnly(box) {
  byId("rows-box").hidden = box !== "rows";
  byId("changes-box").hidden = box !== "changes";
}

// A button that is disabled would lose the keyboard's focus, so these are only marked.
function offerPages(previous, next) {
  byId("previous").ariaDisabled = String(!previous);
  byId("next").ariaDisabled = String(!next);
}

function showPage(pageTokens) {
  offerPages(false, false);
  return start(async (signal) => {
    const parameters = new URLSearchParams([...query, ["limit", pageRows], ["page", pageTokens.at(-1)]]);
    const { rows, next } = await get("rows", parameters, signal).catch((error) => {
      if (!signal.aborted) showOnly(null); // the rows on show belong to another query
      throw error;
    });
    [tokens, nextToken] = [pageTokens, next];
    fillTable(byId("rows"), ["Row", ...headings(rows[0]?.row ?? {})], rows.map(({ key, row }) => rowLine(key, row)));
    showOnly(rows.length ? "rows" : null);
    offerPages(tokens.length > 1, next);
    byId("status").textContent = rows.length ? `Page ${tokens.length}, ${plural(rows.length, "row")}` : "No row matches.";
  });
}

function addChanges(changes) {
  const list = byId("changes");
  for (const change of changes.slice(-keptChanges)) {
    const row = change.new ?? change.old;
    if (!list.tBodies.length) fillTable(list, ["Row", "Change", ...headings(row)], []);
    list.tBodies[0].prepend(rowLine(change.key, row, cell(change.kind, change.kind)));
    list.tBodies[0].rows[keptChanges]?.remove();
    showOnly("changes");
  }
}

async function follow(signal) {
  byId("follow").ariaPressed = "true";
  byId("changes").replaceChildren();
  offerPages(false, false);
  showOnly(null);
  // The server bounds each request, so following takes one after another.
  for (let end = {}, skipped = false; ; end = {}) {
    for await (const lines of stream("watch", query, signal)) {
      byId("status").textContent = `Following; the newest change is first.${skipped ? " They come too fast to show them all." : ""}`;
      addChanges(lines.filter((line) => line.new ?? line.old));
      end = lines.at(-1) ?? end;
    }
    if (!end.end) throw new Error(`Following has stopped: ${end.error ?? "the connection was closed"}`);
    skipped = end.end !== "time";
  }
}

function run() {
  query = readForm();
  if (location.hash !== `#${query}`) history.pushState(null, "", `#${query}`);
}

export function showTable(shown, parameters) {
  [table, query] = [shown, parameters];
  showForm(table, query);
  showOnly(null);
  showPage([""]);
}

byId("query").addEventListener("submit", (event) => {
  event.preventDefault();
  run();
  showPage([""]);
});

const onPress = (id, act) => byId(id).addEventListener("click", () => byId(id).ariaDisabled === "true" || act());

onPress("previous", () => showPage(tokens.slice(0, -1)));
onPress("next", () => showPage([...tokens, nextToken]));
onPress("count", () => start(async (signal) => {
  const { count } = await get("count", readForm(), signal);
  byId("status").textContent = `${plural(count, "row")} in all`;
}));
onPress("follow", () => {
  if (byId("follow").ariaPressed === "true") {
    stopWork();
    byId("status").textContent = "Stopped. Run shows the rows again.";
  } else {
    run();
    start(follow);
  }
});
