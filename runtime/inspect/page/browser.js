// One table's view. The form, the rows and the address always hold the same query: each button first reads the form.

import { get, typed } from "./api.js";
import { formatTime, headings, openingLine, valueCells } from "./cells.js";
import { showDetail } from "./detail.js";
import { byId, fillTable, plural } from "./dom.js";
import { follow } from "./follow.js";
import { clearError, isTrue, readForm, setTime, showError, showForm } from "./form.js";
import { showHistory } from "./history.js";

const pageRows = 50;

let table, query;
let tokens; // of the pages, by their numbers, as far as they are known
let pageNumber;
let work = new AbortController();

export function stopWork() {
  work.abort();
  byId("follow").ariaPressed = "false";
}

// start runs the one task that the view has under way.
async function start(task) {
  stopWork();
  const { signal } = (work = new AbortController());
  clearError();
  offerPages(false, false);
  byId("status").textContent = "Loading…";
  try {
    await task(signal);
  } catch (error) {
    if (signal.aborted) return;
    stopWork();
    hideResults(); // they belong to another query
    byId("status").textContent = "";
    showError(error);
  }
}

function hideResults() {
  for (const id of ["rows-box", "changes-box", "key-history"]) byId(id).hidden = true;
}

// A button that is disabled would lose the keyboard's focus, so these are only marked.
function offerPages(previous, next) {
  byId("previous").ariaDisabled = String(!previous);
  byId("next").ariaDisabled = String(!next);
}

function setAddress(more) {
  history.replaceState(null, "", `#${new URLSearchParams([...query, ...Object.entries(more)])}`);
}

function useQuery(next) {
  [query, tokens, pageNumber] = [next, { 1: "" }, 1];
}

// takeForm reports whether the form holds a new query.
function takeForm() {
  const next = readForm();
  byId("notice").textContent = "";
  if (String(next) === String(query)) return false;
  useQuery(next);
  history.pushState(null, "", `#${query}`);
  return true;
}

async function fetchPage(number, signal) {
  const page = await get("rows", typed(query, { limit: pageRows, page: tokens[number] }), signal);
  tokens[number + 1] = page.next;
  if (page.at) query.set("at", setTime(formatTime(page.at))); // "10m" would be another time for each page
  return page.rows;
}

// reach finds the token of an earlier page, which a copied address does not have. It returns the last page if there are fewer now.
async function reach(wanted, signal) {
  let number = wanted in tokens ? wanted : 1;
  for (; number < wanted; number++) {
    await fetchPage(number, signal);
    if (!tokens[number + 1]) break;
  }
  return number;
}

function namesOneRow() {
  const [primary] = table.indexes;
  return query.get("index") === primary.name && query.getAll("eq").length === primary.fields.length;
}

async function showPage(wanted, signal) {
  pageNumber = await reach(wanted, signal);
  const address = () => setAddress(pageNumber > 1 ? { page: tokens[pageNumber], number: pageNumber } : {});
  const rows = await fetchPage(pageNumber, signal).finally(() => signal.aborted || address());
  hideResults();
  fillTable(byId("rows"), ["Row", ...headings(rows[0]?.row ?? "{}")], rows.map(({ key, row }) =>
    openingLine(key, () => showDetail(table, key, row), ...valueCells(row))));
  byId("rows-box").hidden = !rows.length;
  offerPages(pageNumber > 1, tokens[pageNumber + 1]);
  const none = pageNumber > 1 ? `Page ${pageNumber} is empty: its rows have gone since the page before was read.` : "No row matches.";
  byId("status").textContent = rows.length ? `Page ${pageNumber}, ${plural(rows.length, "row")}` : none;
  if (table.history && namesOneRow()) {
    const [last] = await showHistory(byId("key-history"), typed(query), signal);
    if (!rows.length && last?.kind === "deleted" && !query.has("at")) byId("status").textContent = "The row has been deleted.";
  }
}

// A form that has been edited starts again at its first page.
function turnTo(number) {
  const wanted = takeForm() ? 1 : number;
  start((signal) => showPage(wanted, signal));
}

function showCount() {
  takeForm();
  start(async (signal) => {
    await showPage(pageNumber, signal);
    const { count } = await get("count", typed(query), signal);
    byId("status").textContent = `Page ${pageNumber}; ${plural(count, "row")} in all`;
  });
}

function startFollowing() {
  setTime("");
  takeForm();
  setAddress({ follow: true });
  start((signal) => {
    byId("follow").ariaPressed = "true";
    hideResults();
    return follow(table, query, signal);
  });
}

function stopFollowing() {
  stopWork();
  setAddress({});
  byId("status").textContent = "Stopped. Run shows the rows again.";
}

export function showTable(shown, address) {
  table = shown;
  const complaint = showForm(table, address);
  useQuery(readForm());
  hideResults();
  if (isTrue(address.get("follow"))) {
    startFollowing();
  } else {
    const number = Number(address.get("number"));
    const isLater = !complaint && address.get("page") && Number.isSafeInteger(number) && number > 1;
    if (isLater) tokens[number] = address.get("page");
    start((signal) => showPage(isLater ? number : 1, signal));
  }
  byId("notice").textContent = complaint;
}

byId("query").addEventListener("submit", (event) => {
  event.preventDefault();
  turnTo(1);
});

const onPress = (id, act) => byId(id).addEventListener("click", () => byId(id).ariaDisabled === "true" || act());

onPress("previous", () => turnTo(pageNumber - 1));
onPress("next", () => turnTo(pageNumber + 1));
onPress("count", showCount);
onPress("follow", () => (byId("follow").ariaPressed === "true" ? stopFollowing() : startFollowing()));
