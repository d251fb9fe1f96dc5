// The API counts in minor units; people read and type major ones. No step goes through a float.

import { get } from "./api.js";
/** @import { Money } from "./types.js" */

/** @type {Map<string, number>} Each ISO 4217 currency's number of decimals. */
let exponents = new Map();
/** @type {Map<string, Intl.NumberFormat>} Making a format costs far more than using one. */
const formats = new Map();

export async function loadCurrencies() {
  if (exponents.size === 0) exponents = new Map(Object.entries(await get("/admin/currencies.json")));
}

export const currencies = () => [...exponents.keys()];

/** Such as "19.99". @param {Money} money */
export function majorUnits({ amount, currency }) {
  const exponent = exponents.get(currency) ?? 0;
  const digits = String(amount).padStart(exponent + 1, "0");
  return exponent ? `${digits.slice(0, -exponent)}.${digits.slice(-exponent)}` : digits;
}

/** @param {Money | null} money */
export function showMoney(money) {
  if (!money) return "—";
  const { currency } = money;
  const decimals = exponents.get(currency) ?? 0;
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const format =
    formats.get(currency) ?? new Intl.NumberFormat(undefined, { style: "currency", currency, ...digits });
  formats.set(currency, format);
  return format.format(/** @type {`${number}`} */ (majorUnits(money)));
}

/** Throws what is wrong with it. @param {string} text @param {string} code @returns {Money} */
export function parseMoney(text, code) {
  const currency = code.toUpperCase();
  const exponent = exponents.get(currency);
  if (exponent === undefined) throw new Error("needs an ISO 4217 currency, such as USD");
  // A comma before three digits could be a thousands separator, so it is not taken as a point.
  const [, units, fraction = ""] = /^(\d+)(?:(?:\.|,(?!\d{3}))(\d+))?$/.exec(text) ?? [];
  if (!units) throw new Error("must be a number with no thousands separator, such as 1299.50");
  if (fraction.length > exponent) {
    throw new Error(`can have ${exponent ? `at most ${exponent}` : "no"} decimals in ${currency}`);
  }
  const amount = Number(units + fraction.padEnd(exponent, "0"));
  if (!Number.isSafeInteger(amount)) throw new Error("is too large");
  return { amount, currency };
}
