// Sends every change, and deals with an answer that is lost.
//
// Each change is safe to repeat: it has an idempotency key, or it sets a value. So the way to find
// out what became of one is to send the very same request again. Until a clear answer has come, the
// tab remembers it, also over a reload.

import { ApiError, call } from "./api.js";
import { now } from "./clock.js";

/**
 * @typedef {object} Request
 * @property {"POST" | "PATCH" | "DELETE"} [method] POST if left out.
 * @property {object} [body]
 * @property {boolean} [keyed] Whether it needs an idempotency key.
 * @property {string} [doneIf] The problem code that a repeat gets if the first attempt went through.
 * @property {number} [timeout]
 */

/** @typedef {{ title: string, subject: string, url: string }} Target What a person set out to do. */
/** @typedef {Target & Request & { id: string, at: number, attempts: number }} Change */

/**
 * @typedef {object} Answer
 * @property {any} body Null if a repeat was refused with `doneIf`.
 * @property {boolean} replayed The server says that it had been done before.
 * @property {boolean} repeated An earlier attempt got no answer.
 */

const STORED_AS = "unanswered";
/** The wait before each attempt that is made without asking. */
const PAUSES_MS = [0, 300, 1500];
/** These refusals come before the server looks at a request, so they say nothing of an earlier one. */
const TURNED_AWAY = ["unauthorized", "forbidden", "request_timeout", "rate_limited", "overloaded", "unavailable"];

/** @type {Set<string>} The ids of the changes that are on their way. */
const sending = new Set();

export class Unanswered extends Error {
  constructor() {
    super("No answer came, so this may or may not have been done.");
  }
}

/** @param {Target} target @param {Request} request @returns {Change} */
export function newChange({ title, subject, url }, request) {
  const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
  return { ...request, title, subject, url, id, at: now(), attempts: 0 };
}

/** At most one for each address. @returns {Change[]} */
export const unanswered = () => JSON.parse(sessionStorage.getItem(STORED_AS) ?? "[]");

/** Those that are no longer being tried. */
export const stranded = () => unanswered().filter(({ id }) => !sending.has(id));

/** @param {Change} change */
export function forget(change) {
  sessionStorage.setItem(STORED_AS, JSON.stringify(unanswered().filter(({ id }) => id !== change.id)));
}

/** @param {Change} change */
function remember(change) {
  const others = unanswered().filter(({ url }) => url !== change.url);
  sessionStorage.setItem(STORED_AS, JSON.stringify([...others, change]));
}

/**
 * Sends a change until it gets a clear answer. After a few attempts it throws `Unanswered`, and may
 * then be called again with the same change.
 * @param {Change} change @param {() => void} [onLost] @returns {Promise<Answer>}
 */
export async function deliver(change, onLost) {
  sending.add(change.id);
  try {
    for (const pause of PAUSES_MS) {
      if (pause > 0) {
        onLost?.();
        await new Promise((resolve) => setTimeout(resolve, pause));
        // A repeat must not undo a later change of the same thing, nor outlive a sign-out.
        if (!unanswered().some(({ id }) => id === change.id)) break;
      }
      const answer = await attempt(change);
      if (answer) return answer;
    }
    throw new Unanswered();
  } finally {
    sending.delete(change.id);
  }
}

/** Null if it is still not known what happened. @param {Change} change @returns {Promise<Answer | null>} */
async function attempt(change) {
  const { method = "POST", url, body, keyed, doneIf, timeout, id } = change;
  const repeated = ++change.attempts > 1;
  remember(change);
  try {
    const answer = await call(method, url, { body, timeout, key: keyed ? id : undefined });
    forget(change);
    return { ...answer, repeated };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const unclear = TURNED_AWAY.includes(error.code ?? "") ? repeated : error.status === 0 || error.status >= 500;
    if (unclear) return null;
    forget(change);
    if (repeated && doneIf && error.code === doneIf) return { body: null, replayed: true, repeated };
    throw error;
  }
}
