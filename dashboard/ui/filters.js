// Search forms. What they hold is kept in the address, so a search can be shared or reloaded.

import { queryString } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { setQuery } from "../lib/router.js";
/** @import { Child } from "../lib/dom.js" */

const TYPING_PAUSE_MS = 200;

/** @param {Child[]} controls */
export function filters(...controls) {
  const form = h("form", { class: "filters", role: "search" }, controls, h("button", { hidden: true }));
  let applied = queryString(read(form));
  let timer = 0;
  const apply = () => {
    clearTimeout(timer);
    const query = read(form);
    if (queryString(query) === applied || !form.isConnected || form.closest("[aria-busy]")) return;
    applied = queryString(query);
    setQuery(query);
  };
  // A date that is only partly typed fires no input event.
  form.oninput = form.onkeyup = () => {
    clearTimeout(timer);
    timer = window.setTimeout(apply, TYPING_PAUSE_MS);
  };
  form.addEventListener("focusout", apply);
  form.onsubmit = (event) => {
    event.preventDefault();
    apply();
  };
  return form;
}

/** A partly typed date has no value, and must not pass for no filter. @param {HTMLFormElement} form */
function read(form) {
  const controls = /** @type {NodeListOf<HTMLInputElement>} */ (form.querySelectorAll("[name]"));
  return Object.fromEntries([...controls].map(({ name, value, validity }) => [name, validity.badInput ? "incomplete" : value.trim()]));
}

/** @param {string} name @param {string} label @param {string | undefined} value */
export function searchBox(name, label, value) {
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false", maxlength: 255 };
  return h("input", { type: "search", name, value, placeholder: label, "aria-label": label, ...plain });
}
