// The fields of a form. Each reads as the value that the API takes, or throws what is wrong.

import { h } from "../lib/dom.js";
import { fromLocalTime, utcTime } from "../lib/format.js";
import { currencies, majorUnits, parseMoney } from "../lib/money.js";
/** @import { Attributes, Child } from "../lib/dom.js" */
/** @import { Money } from "../lib/types.js" */

/**
 * @typedef {object} Field
 * @property {string} name The API's name for it.
 * @property {string[]} [alsoSentAs] Other names that the API may blame it by.
 * @property {string} label
 * @property {HTMLElement} element
 * @property {HTMLElement} control
 * @property {() => unknown} read
 */

/** @typedef {{ hint?: Child, required?: boolean, half?: boolean }} Options */

/** @param {string} name @param {Attributes} attributes */
function input(name, attributes) {
  return h("input", { name, autocomplete: "off", ...attributes });
}

/**
 * A blank field reads as null.
 * @param {HTMLInputElement | HTMLSelectElement} control @param {string} label
 * @param {Options} options @param {(text: string) => unknown} parse @param {Child} [beside]
 * @returns {Field}
 */
function field(control, label, { hint, required = false, half }, parse, beside) {
  const { name } = control;
  Object.assign(control, { id: `field-${name}`, required });
  control.setAttribute("aria-describedby", `hint-${name}`);
  const element = h("div", { class: half ? "field half" : "field" },
    h("label", { for: control.id }, label),
    h("div", { class: "controls" }, control, beside),
    h("small", { id: `hint-${name}` }, hint));
  const read = () => {
    const text = control.value.trim();
    if (control.validity.badInput) throw new Error("is incomplete");
    if (!text && required) throw new Error("is required");
    return text ? parse(text) : null;
  };
  return { name, label, element, control, read };
}

/** @param {string} name @param {string} label @param {string | null | undefined} value @param {Options} [options] */
export function textField(name, label, value, options = {}) {
  return field(input(name, { value }), label, options, String);
}

/** @param {string} name @param {string} label @param {number | null | undefined} value @param {Options} [options] */
export function countField(name, label, value, options = {}) {
  return field(input(name, { value, inputmode: "numeric" }), label, options, (text) => {
    if (!/^\d{1,15}$/.test(text)) throw new Error("must be a whole number, in digits only");
    return Number(text);
  });
}

/** @param {string} name @param {string} label @param {Money | null | undefined} value */
export function moneyField(name, label, value) {
  const amount = input(name, { value: value && majorUnits(value), inputmode: "decimal" });
  const currency = input("currency", {
    value: value?.currency, list: "currencies", placeholder: "Currency", "aria-label": "Currency", maxlength: 3,
  });
  const codes = h("datalist", { id: "currencies" }, currencies().map((code) => h("option", { value: code })));
  const options = { hint: "As on a price tag, such as 19.99 and USD." };
  return field(amount, label, options, (text) => parseMoney(text, currency.value.trim()), [currency, codes]);
}

/**
 * Typed in local time, and echoed in UTC.
 * @param {string} name @param {string} label @param {string | null | undefined} value @param {Options} [options]
 */
export function timeField(name, label, value, options = {}) {
  const control = input(name, { type: "datetime-local", max: "9999-12-31T23:59", value: value && wallClock(new Date(value)) });
  const echo = h("span");
  control.oninput = () => echo.replaceChildren(Date.parse(control.value) >= 0 ? utcTime(control.value) : String(options.hint ?? ""));
  control.dispatchEvent(new Event("input"));
  return { ...field(control, `${label} (local time)`, { ...options, half: true, hint: echo }, fromLocalTime), label };
}

/** @param {Date} time */
function wallClock(time) {
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, time.getSeconds() ? 19 : 16);
}

/** @param {[string, string][]} choices Values and their labels. @param {string | null | undefined} chosen */
export function optionsOf(choices, chosen) {
  return choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label));
}

/**
 * @param {string} name @param {string} label @param {string | null | undefined} value
 * @param {[string, string][]} choices @param {Options} [options]
 */
export function choiceField(name, label, value, choices, options = {}) {
  return field(h("select", { name }, optionsOf(choices, value)), label, options, String);
}

/** @param {string} name @param {string} label @param {boolean | undefined} checked @param {string} hint @returns {Field} */
export function checkField(name, label, checked, hint) {
  const control = input(name, { type: "checkbox", checked });
  const element = h("label", { class: "check" }, control, h("span", {}, label, h("small", {}, hint)));
  return { name, label, element, control, read: () => control.checked };
}
