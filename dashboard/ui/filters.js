// Search forms. What they hold is kept in the address, so a search can be shared or reloaded.

import { h } from "../lib/dom.js";
import { setQuery } from "../lib/router.js";
/** @import { Child } from "../lib/dom.js" */

const TYPING_PAUSE_MS = 200;

/** @param {Child[]} controls */
export function filters(...controls) {
  let timer = 0;
  const apply = () => {
    clearTimeout(timer);
    const entries = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
    if (form.isConnected && !form.closest("[aria-busy]")) setQuery(Object.fromEntries(entries));
  };
  const form = h("form", { class: "filters", role: "search" }, controls, h("button", { hidden: true }));
  form.oninput = () => {
    clearTimeout(timer);
    timer = window.setTimeout(apply, TYPING_PAUSE_MS);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    apply();
  };
  return form;
}

/** @param {string} name @param {string} label @param {string | undefined} value */
export function searchBox(name, label, value) {
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false", maxlength: 255 };
  return h("input", { type: "search", name, value, placeholder: label, "aria-label": label, ...plain });
}
