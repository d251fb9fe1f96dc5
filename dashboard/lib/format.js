// Numbers, times and codes, for people to read.

/** @typedef {string | number} Instant RFC 3339, or milliseconds since 1970. */

const whole = new Intl.NumberFormat();
const withSign = new Intl.NumberFormat(undefined, { signDisplay: "exceptZero" });
const rough = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const calendar = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const zoned = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

/** @param {number} number */
export const count = (number) => whole.format(number);
/** @param {number} number */
export const signed = (number) => withSign.format(number);
/** @param {number} number */
export const roughly = (number) => rough.format(number);
/** For what the server stops counting at a thousand. @param {number} number */
export const cappedCount = (number) => count(number) + (number >= 1000 ? "+" : "");
/** @param {number} number @param {string} noun */
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {Instant} time */
export const clockTime = (time) => clock.format(new Date(time));
/** @param {Instant} time */
export const localTime = (time) => calendar.format(new Date(time));
/** @param {Instant} time */
export const zonedTime = (time) => zoned.format(new Date(time));
/** @param {Instant} time */
export const utcTime = (time) => `${new Date(time).toISOString().slice(0, -5).replace("T", " ")} UTC`;

/** Such as "2d 03:04:05". @param {number} milliseconds */
export function timeLeft(milliseconds) {
  const seconds = Math.max(0, Math.ceil(milliseconds / 1000));
  const days = Math.floor(seconds / 86_400);
  return (days ? `${count(days)}d ` : "") + new Date(seconds * 1000).toISOString().slice(-13, -5);
}

/** @param {number} seconds */
export function latency(seconds) {
  return seconds < 1 ? `${roughly(seconds * 1000)} ms` : `${roughly(seconds)} s`;
}

/** Turns `sold_out` into "Sold out". @param {string} code */
export function words(code) {
  return code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " ").replace("sku", "SKU");
}

/**
 * An id's time and its place in its batch, without the random digits between. The server's search
 * of orders reads this form.
 * @param {string} id
 */
export function shortId(id) {
  return `${id.slice(0, 14)}-${id.slice(-8).replace(/^0+/, "")}`;
}

/** From what a date and time input holds to RFC 3339. Throws what is wrong with it. @param {string} text */
export function fromLocalTime(text) {
  const time = new Date(text);
  if (!/^\d{4,}-\d\d-\d\dT\d\d:\d\d/.test(text)) throw new Error("is incomplete");
  if (!(time.getTime() >= 0 && time.getFullYear() < 9999)) throw new Error("needs a year from 1970 to 9998");
  return time.toISOString();
}

/**
 * The API's complaint, with the labels of a form for its names of fields, and with local times.
 * @param {{ message: string, field?: string }} problem @param {Record<string, string>} [labels]
 */
export function plainly({ message, field }, labels = {}) {
  const inLocalTime = message.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (time) => (Date.parse(time) >= 0 ? localTime(time) : time));
  if (!field || !inLocalTime.startsWith(`${field}: `)) return inLocalTime;
  const [name = ""] = field.split(/[.[]/);
  const fault = inLocalTime.slice(field.length + 2).replace(/`?\b([a-z]+(?:_[a-z]+)+)\b`?/g, (text, other) =>
    (labels[other] ? `“${labels[other]}”` : text));
  return `${labels[name] ?? words(name)}: ${fault}`;
}
