// The gateway's HTTP API.

/**
 * @typedef {(string | number)[]} Path
 * @typedef {{ stage: string, code: string, path: Path, message: string }} Issue
 * @typedef {{ input_tokens: number, output_tokens: number }} Usage
 * @typedef {{ op: "set", path: Path, value: unknown } | { op: "append", path: Path, text: string }} Delta
 *
 * @typedef {object} Attempt
 * @property {string} provider
 * @property {string} model
 * @property {string} mode
 * @property {string} outcome
 * @property {string | null} fault
 * @property {Issue[]} issues
 * @property {string} raw
 * @property {Usage} usage
 * @property {boolean} usage_complete
 * @property {number} elapsed_ms
 *
 * @typedef {object} Ending the body of a call's response, with its status
 * @property {number} status
 * @property {unknown} [data]
 * @property {boolean} [degraded]
 * @property {{ kind: string, message: string }} [error]
 * @property {Usage} [usage]
 * @property {{ attempts: Attempt[] }} [report]
 *
 * @typedef {{ path: string, keyword: string, value: unknown, by_provider: boolean }} Constraint
 * @typedef {{ schema: unknown, constraints: Constraint[] } | { error: string }} Wire
 * @typedef {{ source: string } | { error: string }} Export
 * @typedef {{ dialects: Record<string, Wire>, typescript: Export, zod: Export }} Inspection
 */

/** The gateway turned a request down. */
export class Rejection extends Error {
  /**
   * @param {number} status
   * @param {{ kind: string, message: string }} error
   */
  constructor(status, error) {
    super(error.message);
    this.status = status;
    this.kind = error.kind;
  }
}

/** Kept in this variable alone, so it is gone when the page closes. */
let token = "";

/** @param {string} value */
export function setToken(value) {
  token = value.trim();
}

/** @returns {Promise<{ models: string[], max_attempts: number }>} */
export async function models() {
  return (await send("v1/models")).json();
}

/**
 * @param {string} schema JSON text
 * @param {AbortSignal} signal
 * @returns {Promise<Inspection>}
 */
export async function inspect(schema, signal) {
  const response = await send("v1/inspect", { body: `{"json_schema":${schema}}`, signal });
  return parse(await response.text());
}

/**
 * Makes a call. The schema and the fallback are JSON texts that go out as they were typed, since JavaScript would
 * round their numbers and reorder their keys.
 *
 * @param {{ prompt: string, schema: string, fallback: string, attempts: number, model: string }} request
 * @param {AbortSignal} signal
 * @param {(value: unknown, attempt: number) => void} onProgress gets the unchecked value so far
 * @returns {Promise<Ending>}
 */
export async function complete({ prompt, schema, fallback, attempts, model }, signal, onProgress) {
  const messages = [{ role: "user", content: prompt }];
  const options = JSON.stringify({ messages, max_attempts: attempts, model: model || null, stream: true });
  const body = `{"json_schema":${schema},"fallback":${fallback || "null"},${options.slice(1)}`;

  /** @type {unknown} */
  let value;
  let attempt = 1;
  for await (const [name, data] of events(await send("v1/structured", { body, signal }))) {
    if (name === "result" || name === "error") return parse(data);
    if (name === "delta") value = parse(data).reduce(apply, value);
    if (name === "restart") {
      value = undefined;
      attempt += 1;
    }
    onProgress(value, attempt);
  }
  throw new Error("The connection closed before the call ended.");
}

/**
 * @param {string} path
 * @param {{ body: string, signal: AbortSignal }} [post]
 * @returns {Promise<Response>}
 */
async function send(path, post) {
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { method: post ? "POST" : "GET", headers, ...post });
  if (!response.ok) throw new Rejection(response.status, (await response.json()).error);
  return response;
}

/**
 * The gateway's server-sent events. The browser's `EventSource` can send neither a body nor a token.
 *
 * @param {Response} response
 * @returns {AsyncGenerator<[name: string, data: string]>}
 */
async function* events(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const blocks = (pending + chunk.value).split("\n\n");
    pending = blocks.pop() ?? "";
    for (const block of blocks) {
      const [, name, data] = /^event: (\w+)\ndata: (.*)$/s.exec(block) ?? [];
      if (name && data) yield [name, data];
    }
  }
}

/**
 * @param {unknown} root
 * @param {Delta} delta
 * @returns {unknown} the root after the change
 */
function apply(root, delta) {
  const holder = { root };
  const steps = ["root", ...delta.path];
  const key = steps.pop() ?? "root";
  const parent = steps.reduce((node, step) => node[step], /** @type {any} */ (holder));
  const value = delta.op === "set" ? delta.value : parent[key] + delta.text;
  // An assignment would take a key named `__proto__` for the prototype.
  Object.defineProperty(parent, key, { value, enumerable: true, writable: true, configurable: true });
  return holder.root;
}

/**
 * Parses JSON. An integer beyond 2^53 keeps its digits for `JSON.stringify`, where the browser has `JSON.rawJSON`.
 *
 * @param {string} text
 * @returns {any}
 */
function parse(text) {
  const { rawJSON } = /** @type {{ rawJSON?: (text: string) => unknown }} */ (JSON);
  /** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
  const keepDigits = (_, value, context) =>
    rawJSON && context?.source && Number.isInteger(value) && !Number.isSafeInteger(value)
      ? rawJSON(context.source)
      : value;
  return JSON.parse(text, keepDigits);
}
