// Forms in a modal dialog, which polling never touches, and the notice of what an action did.

import { ApiError } from "../lib/api.js";
import { byId, explain, h } from "../lib/dom.js";
import { refresh } from "../lib/router.js";
import { button } from "./parts.js";
/** @import { Child } from "../lib/dom.js" */
/** @import { Field } from "./fields.js" */

/** @typedef {Record<string, any>} Values */

/**
 * @typedef {object} Form
 * @property {string} title
 * @property {Child} [about]
 * @property {(Field | false)[]} [fields]
 * @property {string} verb What its button says.
 * @property {boolean} [dangerous]
 * @property {(values: Values, context: { changed: Values, closed: AbortSignal }) => Promise<string>} submit
 *   Resolves to a notice of what it did. `changed` has only the values that were edited.
 */

const NOTICE_MS = 6000;
let noticeTimer = 0;

/** @param {string} text @param {boolean} [failed] */
function notify(text, failed = false) {
  const toast = byId("toast");
  toast.textContent = text;
  toast.classList.toggle("bad", failed);
  clearTimeout(noticeTimer);
  noticeTimer = window.setTimeout(() => toast.replaceChildren(), NOTICE_MS);
}

/** Runs an action that needs no form. @param {() => Promise<string | void>} action */
export async function act(action) {
  try {
    const notice = await action();
    if (notice) notify(notice);
  } catch (error) {
    notify(explain(error), true);
  }
  refresh();
}

/** @param {Form} form */
export function openForm({ title, about, fields: offered = [], verb, dangerous, submit }) {
  if (document.querySelector("dialog[open]")) return;
  const fields = offered.filter((field) => field !== false);
  const initial = new Map(fields.map((field) => [field.name, snapshot(field)]));
  const closing = new AbortController();
  const problem = h("p", { class: "error", role: "alert" });
  const dialog = h("dialog", { "aria-labelledby": "dialog-title" });
  const form = h("form", { novalidate: true },
    h("h2", { id: "dialog-title" }, title),
    about && h("p", { class: "about" }, about),
    fields.length > 0 && h("div", { class: "fields" }, fields.map((field) => field.element)),
    h("footer", { class: "actions" },
      problem,
      button("Close", () => dialog.close()),
      h("button", { type: "submit", class: dangerous ? "danger" : "primary" }, verb)));

  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    problem.replaceChildren();
    try {
      const edited = fields.filter((field) => snapshot(field) !== initial.get(field.name));
      const notice = await submit(read(fields), { changed: read(edited), closed: closing.signal });
      dialog.close();
      notify(notice);
    } catch (error) {
      if (dialog.open) problem.textContent = blame(error, fields);
      else notify(explain(error), true);
    }
    form.ariaBusy = null;
    refresh();
  };
  dialog.onclose = () => {
    closing.abort(new Error("Stopped."));
    dialog.remove();
  };
  dialog.append(form);
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {Field} field */
function snapshot(field) {
  try {
    return JSON.stringify(field.read());
  } catch {
    return undefined;
  }
}

/** Throws as the API would for a bad field. @param {Field[]} fields @returns {Values} */
function read(fields) {
  return Object.fromEntries(fields.map(({ name, control, read }) => {
    control.ariaInvalid = null;
    try {
      return [name, read()];
    } catch (error) {
      throw new ApiError(422, { field: name, detail: `${name}: ${explain(error)}` });
    }
  }));
}

/** Points at the field at fault, if any, and says what went wrong. @param {unknown} error @param {Field[]} fields */
function blame(error, fields) {
  if (!(error instanceof ApiError)) return explain(error);
  if (error.status === 0 || error.status >= 500) {
    return "No clear answer came, so this may or may not have been done. Send it again: it will not be done twice.";
  }
  const field = fields.find(({ name }) => name === error.field?.split(".")[0]);
  if (!field) return error.message;
  field.control.ariaInvalid = "true";
  field.control.focus();
  return error.message.replace(`${error.field}:`, () => `${field.label}:`);
}
