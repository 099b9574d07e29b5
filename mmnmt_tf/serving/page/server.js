// Asks the server, and puts its failures into words.

const PATIENCE_MS = 30_000;

// The server has seen the input and will not take it, so there is no point in sending it again.
export class Refusal extends Error {}

export async function ask(url, options = {}) {
  const signal = AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), options.signal].filter(Boolean));
  const response = await fetch(url, { ...options, signal }).catch(() => {
    throw new Error("The server did not answer. Check that it is running, and press Translate to try again.");
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  // A request from this page has one row, so the row's number says nothing.
  const cause = reply.error?.replace(/^image\[0\]: /, "").replace(/^text\[0\]/, "The caption");
  if (cause && [400, 413].includes(response.status)) throw new Refusal(cause);
  throw new Error(cause ?? `The server answered with status ${response.status}. Press Translate to try again.`);
}

export async function post(url, value, signal) {
  return (await ask(url, { method: "POST", body: JSON.stringify(value), signal })).json();
}
