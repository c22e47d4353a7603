// Addresses are relative, so that the page works under any prefix.

async function request(name, parameters, signal) {
  const response = await fetch(`api/${name}?${parameters ?? ""}`, { signal });
  if (!response.ok) {
    const body = await response.json().catch(() => ({}));
    throw new Error(body.error ?? `The server answered ${response.status}.`);
  }
  return response;
}

// parse keeps the digits of a number that JavaScript would round, such as a 64-bit key.
function parse(text) {
  return JSON.parse(text, (_, value, context) =>
    typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value);
}

export const isNumber = (value) => typeof value === "number" || Boolean(JSON.isRawJSON?.(value));

export async function get(name, parameters, signal) {
  return parse(await (await request(name, parameters, signal)).text());
}

// stream yields the lines of an answer in the batches in which they arrive.
export async function* stream(name, parameters, signal) {
  const reader = (await request(name, parameters, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
  for (let unfinished = ""; ; ) {
    const { value, done } = await reader.read();
    if (done) return;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    yield lines.map(parse);
  }
}
