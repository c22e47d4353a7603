// The query form. A query is URLSearchParams, as the API and the page's address take it.

import { byId, element } from "./dom.js";

const form = byId("query");
const optional = ["from", "to", "prefix", "at"];
let table;

const chosenIndex = () => table.indexes.find((x) => x.name === byId("index").value);
const equalInputs = () => [...byId("equals").querySelectorAll("input")];

// An empty box sets no condition, and no box holds a line end. Such values go in quotes.
const boxText = (value) => (value === "" || /[\r\n]/.test(value ?? "") ? JSON.stringify(value) : value ?? "");

export const isTrue = (text) => /^(1|t|true)$/i.test(text);

// findNamed matches a name as the server does: exactly, or else in any letter case.
export function findNamed(items, name) {
  const alike = items.filter((item) => item.name.toLowerCase() === name.trim().toLowerCase());
  return items.find((item) => item.name === name) ?? (alike.length === 1 ? alike[0] : undefined);
}

// A query narrows an index field by field: some fields are equal to a value, and the next has bounds.
function equalValues() {
  const values = equalInputs().map((input) => input.value);
  const firstEmpty = values.indexOf("");
  return firstEmpty < 0 ? values : values.slice(0, firstEmpty);
}

function offerNextField() {
  const index = chosenIndex();
  const given = equalValues().length;
  const next = index.hidden || !index.ordered ? undefined : index.fields[given];
  equalInputs().forEach((input, i) => (input.parentElement.hidden = index.ordered && i > given));
  byId("bounds").hidden = !next;
  form.elements.prefix.parentElement.hidden = !next?.text;
  for (const label of byId("bounds").querySelectorAll("[data-suffix]")) {
    label.textContent = `${next?.name} ${label.dataset.suffix}`;
  }
}

function fill(query) {
  const index = chosenIndex();
  const values = query.getAll("eq");
  clearError();
  byId("equals").replaceChildren(...(index.hidden ? [] : index.fields).map((field, i) =>
    element("label", {}, `${field.name} is`, element("input", { name: "eq", value: boxText(values[i]), title: field.type }))));
  for (const name of optional) form.elements[name].value = boxText(query.get(name));
  form.elements.desc.checked = isTrue(query.get("desc"));
  offerNextField();
}

// showForm returns a complaint if the form cannot hold all of the query.
export function showForm(shown, query) {
  table = shown;
  const offered = table.indexes.filter((x, i) => i === 0 || !x.hidden);
  const name = query.get("index") || offered[0].name;
  const index = findNamed(offered, name) ?? findNamed(offered, name.replace(/^By/, ""));
  byId("index").replaceChildren(...offered.map((x) => element("option", { value: x.name, selected: x === index }, x.name)));
  form.elements.at.parentElement.hidden = !table.history;
  fill(index ? query : new URLSearchParams());
  if (!index) return `${table.name} has no index “${name}” that can be queried, so these are all its rows.`;
  const held = readForm();
  const lost = ["eq", ...optional].filter((key) => query.getAll(key).length > held.getAll(key).length);
  return lost.length ? `The address had more than this query takes, so this is left out: ${lost.join(", ")}.` : "";
}

export function readForm() {
  const query = new URLSearchParams({ table: table.name, index: chosenIndex().name });
  for (const value of equalValues()) query.append("eq", value);
  for (const name of optional) {
    const input = form.elements[name];
    if (input.value && !input.closest("[hidden]")) query.set(name, input.value);
  }
  if (form.elements.desc.checked) query.set("desc", "true");
  return query;
}

export const setTime = (text) => (form.elements.at.value = text);

export function clearError() {
  for (const input of form.querySelectorAll("[aria-invalid]")) input.ariaInvalid = null;
  byId("error").textContent = "";
  byId("toolbar").after(byId("error"));
}

// showError puts the message at the box that it is about, if there is one.
export function showError({ message, parameter, place = 0 }) {
  const input = parameter === "eq" ? equalInputs()[place] : form.elements[parameter];
  byId("error").textContent = message;
  if (input) {
    input.ariaInvalid = "true";
    input.parentElement.after(byId("error"));
    input.focus();
  }
  byId("error").scrollIntoView({ block: "nearest" });
}

byId("index").addEventListener("change", () => fill(new URLSearchParams(form.elements.at.value && { at: form.elements.at.value })));
byId("equals").addEventListener("input", offerNextField);
