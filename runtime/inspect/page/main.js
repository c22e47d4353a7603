// Polls the database's figures, and shows the overview or the table that the address names.

import { get } from "./api.js";
import { showTable, stopWork } from "./browser.js";
import { byId, cell, element, fillTable, formatBytes, formatCount, plural } from "./dom.js";
import { findNamed } from "./form.js";
import { plot, plotGap } from "./plots.js";

const pollMilliseconds = 1000;
let info;

const address = () => new URLSearchParams(location.hash.slice(1));
const currentTable = () => findNamed(info.tables, address().get("table") ?? "");
const linkTo = (table, ...content) => element("a", { href: `#${new URLSearchParams({ table: table.name })}` }, ...content);
const indexBytes = (table) => table.indexes.reduce((sum, x) => sum + x.bytes, 0);
const numberCell = (text) => cell(text, "number");

// Links are made once, so that the keyboard's focus survives each poll.
function listTables() {
  byId("table-links").replaceChildren(...info.tables.map((t) =>
    element("li", {}, linkTo(t, element("span", {}, t.name), element("span", { className: "quiet" })))));
  const headings = ["Table", "Kept", { number: "Rows" }, { number: "Row memory" }, { number: "Index memory" }, { number: "Watchers" }, "Indexes"];
  fillTable(byId("tables"), headings, info.tables.map((t) =>
    element("tr", {}, cell(linkTo(t, t.name)), cell(t.stored ? "on disk" : "in memory"), ...["", "", "", ""].map(numberCell),
      cell(t.indexes.map((x) => x.name).join(", ")))));
}

function showIndexes(table) {
  const kind = (x, i) => (i === 0 ? "primary" : x.unique ? "unique" : "index") + (x.hidden ? ", hidden" : "");
  fillTable(byId("indexes"), ["Index", "Kind", "Fields", "Backend", { number: "Entries" }, { number: "Memory" }], table.indexes.map((x, i) =>
    element("tr", {}, cell(x.name), cell(kind(x, i)), cell(x.fields.map((f) => f.name).join(" + ")), cell(x.backend),
      numberCell(formatCount(x.entries)), numberCell(formatBytes(x.bytes)))));
}

function showFigures() {
  const current = currentTable();
  info.tables.forEach((t, i) => {
    const link = byId("table-links").children[i].firstChild;
    link.lastChild.textContent = formatCount(t.rows);
    link.ariaCurrent = t === current ? "page" : null;
    const cells = byId("tables").tBodies[0].rows[i].querySelectorAll(".number");
    [formatCount(t.rows), formatBytes(t.rowBytes), formatBytes(indexBytes(t)), formatCount(t.watchers)]
      .forEach((text, column) => (cells[column].textContent = text));
  });
  byId("totals").textContent = [
    plural(info.commits, "commit"),
    plural(info.openViews, "open view") + (info.openViews ? `, the oldest for ${formatCount(info.oldestViewSeconds)} s` : ""),
    info.stored ? `${formatBytes(info.diskBytes)} on disk` : "nothing on disk",
  ].join(" · ");
  if (current) {
    byId("table-facts").textContent =
      `${plural(current.rows, "row")} · ${formatBytes(current.rowBytes)} of rows · ${formatBytes(indexBytes(current))} of indexes`;
    showIndexes(current);
  }
}

function route() {
  const table = currentTable();
  stopWork();
  byId("detail").close();
  byId("overview").hidden = Boolean(table);
  byId("browser").hidden = !table;
  document.title = table ? `${table.name} · WorkTable` : "WorkTable";
  showFigures();
  if (table) {
    byId("table-name").textContent = table.name;
    showTable(table, address());
  } else {
    byId("notice").textContent = address().has("table") ? `There is no table “${address().get("table")}”.` : "";
    if (location.hash) history.replaceState(null, "", "#");
  }
}

async function poll() {
  try {
    const names = (of) => JSON.stringify(of?.tables.map((t) => [t.name, t.history, t.indexes.map((x) => x.name)]));
    const before = names(info);
    info = await get("info", "", AbortSignal.timeout(10 * pollMilliseconds));
    byId("connection").textContent = info.refusingWrites ? "The store is refusing writes." : "";
    plot(info);
    if (names(info) !== before) {
      listTables();
      route();
    }
    showFigures();
  } catch (error) {
    plotGap();
    byId("connection").textContent = `No answer from the program: ${error.message}`;
  }
  setTimeout(poll, pollMilliseconds);
}

addEventListener("hashchange", () => {
  if (!info) return;
  route();
  document.querySelector("main > section:not([hidden]) h1").focus();
});
poll();
