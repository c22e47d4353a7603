// Rows stay the compact JSON that the server has sent. JSON.parse would round their 64-bit numbers and reorder
// their members, and a very deep one would overflow the stack.

const verbatim = new Set(["row", "old", "new", "outside", "revision"]);
const indentedLevels = 12;

function endOfString(text, start) {
  let i = start + 1;
  while (text[i] !== '"') i += text[i] === "\\" ? 2 : 1;
  return i + 1;
}

// marks yields the brackets, commas and colons that are not in strings. Each has the depth inside its brackets.
function* marks(text) {
  for (let at = 0, depth = 0; at < text.length; at++) {
    const mark = text[at];
    if (mark === '"') at = endOfString(text, at) - 1;
    else if ("[{".includes(mark)) yield { mark, at, depth: ++depth };
    else if ("]}".includes(mark)) yield { mark, at, depth: depth-- };
    else if (",:".includes(mark)) yield { mark, at, depth };
  }
}

// items returns the elements of an array, or the names and values of an object in turn.
function items(text) {
  const found = [];
  let start = 1;
  for (const { at, depth } of marks(text)) {
    if (depth > 1 || at === 0) continue;
    if (at > start) found.push(text.slice(start, at));
    start = at + 1;
  }
  return found;
}

// members returns the names of an object, each with the JSON of its value.
export const members = (text) => items(text).flatMap((item, i, all) => (i % 2 ? [] : [[JSON.parse(item), all[i + 1]]]));

// parseAnswer leaves the rows in an answer, and their values, as JSON.
export function parseAnswer(text) {
  if (text[0] === "[") return items(text).map(parseAnswer);
  if (text[0] !== "{") return JSON.parse(text);
  return Object.fromEntries(members(text).map(([name, value]) => [name, verbatim.has(name) ? value : parseAnswer(value)]));
}

// indent leaves the deepest levels on one line, where more margin would leave no room for them.
export function indent(text) {
  const newLine = (depth) => `\n${"  ".repeat(depth)}`;
  let result = "";
  let start = 0;
  for (const { mark, at, depth } of marks(text)) {
    const opens = "[{".includes(mark);
    const closes = "]}".includes(mark);
    if (depth > indentedLevels || (opens && "]}".includes(text[at + 1])) || (closes && "[{".includes(text[at - 1]))) continue;
    result += text.slice(start, at) + (closes ? newLine(depth - 1) + mark : mark + (mark === ":" ? " " : newLine(depth)));
    start = at + 1;
  }
  return result + text.slice(start);
}

export const isNumber = (text) => /^-?\d/.test(text);

// plain returns a value as the query form takes it. A string keeps its quotes if it would not come through without them.
export function plain(text) {
  const needsQuotes = /^(null)?$|^["\s]|^\{"base64|\s$|[\0-\x1f]/;
  const value = text[0] === '"' ? JSON.parse(text) : "";
  return needsQuotes.test(value) ? text : value;
}
