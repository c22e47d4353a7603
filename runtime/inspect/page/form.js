// The query form. A query is URLSearchParams, as the API and the page's address take it.

import { byId, element } from "./dom.js";

const form = byId("query");
let table;

const chosenIndex = () => table.indexes.find((x) => x.name === byId("index").value);
const equalInputs = () => [...byId("equals").querySelectorAll("input")];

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
  byId("equals").replaceChildren(...(index.hidden ? [] : index.fields).map((field, i) =>
    element("label", {}, `${field.name} is`, element("input", { name: "eq", value: values[i] ?? "" }))));
  for (const name of ["from", "to", "prefix"]) form.elements[name].value = query.get(name) ?? "";
  form.elements.desc.checked = query.get("desc") === "true";
  offerNextField();
}

export function showForm(shown, query) {
  table = shown;
  const offered = table.indexes.filter((x, i) => i === 0 || !x.hidden);
  byId("index").replaceChildren(...offered.map((x) =>
    element("option", { value: x.name, selected: x.name === query.get("index") }, x.name)));
  fill(query);
}

export function readForm() {
  const query = new URLSearchParams({ table: table.name, index: chosenIndex().name });
  for (const value of equalValues()) query.append("eq", value);
  for (const name of ["from", "to", "prefix"]) {
    const input = form.elements[name];
    if (input.value && !input.closest("[hidden]")) query.set(name, input.value);
  }
  if (form.elements.desc.checked) query.set("desc", "true");
  return query;
}

byId("index").addEventListener("change", () => fill(new URLSearchParams()));
byId("equals").addEventListener("input", offerNextField);
