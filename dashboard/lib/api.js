// Calls to the JSON API.

/** @import { Query } from "./types.js" */

/** A little longer than the server's own deadline. */
const TIMEOUT_MS = 12_000;
/** The same for work that grows with the data, such as an audit. */
export const PATIENT_MS = 320_000;

export const session = {
  token: () => sessionStorage.getItem("token"),
  /** @param {string} token */
  keep: (token) => sessionStorage.setItem("token", token),
  forget: () => sessionStorage.removeItem("token"),
};

export class ApiError extends Error {
  /**
   * @param {number} status Zero if there was no answer.
   * @param {{ code?: string, detail: string, field?: string }} problem
   */
  constructor(status, { code, detail, field }) {
    super(detail);
    this.status = status;
    this.code = code;
    this.field = field;
  }
}

/**
 * A template tag that encodes each value as one segment of a path.
 * @param {TemplateStringsArray} parts @param {(string | number)[]} segments
 */
export function path(parts, ...segments) {
  return String.raw(parts, ...segments.map(encodeURIComponent));
}

/** Leaves out the parameters that are blank. @param {Query} query */
export function queryString(query) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text && `?${text}`;
}

/**
 * A shop may keep 64-bit ids in an order's metadata, which a JavaScript number would round.
 * @param {string} _name @param {unknown} value @param {{ source?: string }} [context]
 */
function keepLargeNumbers(_name, value, context) {
  const large = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return large && context?.source ? Reflect.get(JSON, "rawJSON")(context.source) : value;
}

/**
 * @param {string} method @param {string} url
 * @param {{ body?: object, key?: string, timeout?: number }} options
 * @returns {Promise<{ body: any, replayed: boolean }>}
 */
async function call(method, url, { body, key, timeout = TIMEOUT_MS }) {
  const headers = new Headers({ Authorization: `Bearer ${session.token()}` });
  if (body) headers.set("Content-Type", "application/json");
  if (key) headers.set("Idempotency-Key", key);
  const signal = AbortSignal.timeout(timeout);
  let response, text;
  try {
    response = await fetch(url, { method, headers, signal, body: JSON.stringify(body), cache: "no-store" });
    text = await response.text();
  } catch {
    throw new ApiError(0, { detail: "The server did not answer." });
  }
  const isJson = response.headers.get("Content-Type")?.includes("json");
  const reviver = url.startsWith("/v1/orders") ? keepLargeNumbers : undefined;
  const answer = isJson ? JSON.parse(text, reviver) : null;
  if (response.ok) return { body: answer, replayed: response.headers.has("Idempotent-Replayed") };
  throw new ApiError(response.status, { detail: `The server answered ${response.status}.`, ...answer });
}

/** @param {string} url @param {Query} [query] @param {number} [timeout] */
export async function get(url, query = {}, timeout) {
  return (await call("GET", url + queryString(query), { timeout })).body;
}

/** @param {"POST" | "PATCH" | "DELETE"} method @param {string} url @param {object} [body] @param {number} [timeout] */
export async function send(method, url, body, timeout) {
  return (await call(method, url, { body, timeout })).body;
}

/**
 * Posts with an idempotency key that is kept until the server is known to have used it. So a retry
 * after a lost answer acts once, even from a reopened form or a reloaded page.
 * @param {string} url @param {object} body
 */
export async function postOnce(url, body) {
  const slot = `key ${url}`;
  const key = sessionStorage.getItem(slot) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(slot, key);
  try {
    const answer = await call("POST", url, { body, key });
    sessionStorage.removeItem(slot);
    return answer;
  } catch (error) {
    if (!(error instanceof ApiError && error.code === "idempotency_key_reused")) throw error;
    sessionStorage.removeItem(slot);
    throw new Error(
      "Your earlier attempt, with other values, did go through. This one did nothing. " +
        "Check the history before you send it again.",
      { cause: error },
    );
  }
}
