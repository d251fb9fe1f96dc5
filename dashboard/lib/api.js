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
export async function call(method, url, { body, key, timeout = TIMEOUT_MS }) {
  const token = session.token() ?? "";
  // The browser would throw rather than put other characters in a header.
  if (!/^[ -~]+$/.test(token)) throw new ApiError(401, { code: "unauthorized", detail: "You are not signed in." });
  const headers = new Headers({ Authorization: `Bearer ${token}` });
  if (body) headers.set("Content-Type", "application/json");
  if (key) headers.set("Idempotency-Key", key);
  const signal = AbortSignal.timeout(timeout);
  const reviver = url.startsWith("/v1/orders") ? keepLargeNumbers : undefined;
  let response, answer;
  try {
    response = await fetch(url, { method, headers, signal, body: JSON.stringify(body), cache: "no-store" });
    const text = await response.text();
    answer = response.headers.get("Content-Type")?.includes("json") ? JSON.parse(text, reviver) : null;
  } catch {
    throw new ApiError(0, { detail: "The server did not answer." });
  }
  // Such as the sign-in page of a proxy, which says nothing of what Stockade did.
  if (response.ok && response.status !== 204 && answer === null) throw new ApiError(0, { detail: "Something other than Stockade answered." });
  const replayed = response.headers.has("Idempotent-Replayed") || answer?.already_settled === true;
  if (response.ok) return { body: answer, replayed };
  throw new ApiError(response.status, { detail: `The server answered ${response.status}.`, ...answer });
}

/** @param {string} url @param {Query} [query] @param {number} [timeout] */
export async function get(url, query = {}, timeout) {
  return (await call("GET", url + queryString(query), { timeout })).body;
}
