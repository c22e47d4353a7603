import { parseAnswer } from "./json.js";

// The address is relative to the page, so any prefix works. It has no user:password@, which fetch would refuse.
const base = location.origin + location.pathname;

// get throws an error with the members of the server's failure, and its status, if the server has answered.
export async function get(name, parameters, signal) {
  const response = await fetch(new URL(`api/${name}?${new URLSearchParams(parameters)}`, base), { signal });
  const isOurs = response.headers.has("Worktable-Api");
  const answer = isOurs ? parseAnswer((await response.text()).trim()) : {};
  if (response.ok && isOurs) return answer;
  throw Object.assign(new Error(answer.error ?? `The server answered ${response.status}.`), answer, { status: response.status });
}

// typed returns the parameters for a query from the form, whose values are as the page shows them.
export const typed = (query, more = {}) => [...query, ["shown", true], ...Object.entries(more)];

export const patience = 30_000; // milliseconds; well above what the server allows itself
