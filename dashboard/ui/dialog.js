// Forms in a modal dialog, which polling never touches.

import { session } from "../lib/api.js";
import { Unanswered, deliver, forget, newChange, unanswered } from "../lib/changes.js";
import { explain, h } from "../lib/dom.js";
import { clockTime } from "../lib/format.js";
import { refresh } from "../lib/router.js";
import { notify, withStory } from "./notice.js";
import { button } from "./parts.js";
import { blame, readValues, watchEdits } from "./values.js";
/** @import { Answer, Change, Request } from "../lib/changes.js" */
/** @import { Child } from "../lib/dom.js" */
/** @import { Field } from "./fields.js" */
/** @import { Values } from "./values.js" */

/**
 * @typedef {object} Context
 * @property {Values} changed Only the values that were edited.
 * @property {(request: Request) => Promise<Answer>} send Sends the change to the form's `url`.
 * @property {AbortSignal} closed
 */

/**
 * @typedef {object} Form
 * @property {string} title
 * @property {string} [subject] Names the order, item or sale that it acts on.
 * @property {string} [url] Where its change goes.
 * @property {Child} [about]
 * @property {(Field | false)[]} [fields]
 * @property {string} verb What its button says.
 * @property {boolean} [dangerous]
 * @property {(values: Values, context: Context) => Promise<string>} submit Resolves to a notice of what it did.
 */

const FIND_OUT = "Find out";
const HOW_TO_FIND_OUT = `“${FIND_OUT}” sends the same request again. If it had not been done, it is done then, and never twice.`;

/** If an earlier change of the same thing is still unanswered, that comes first. @param {Form} form */
export function openForm(form) {
  const earlier = unanswered().find(({ url }) => url === form.url);
  if (earlier) followUp(earlier);
  else show(form);
}

/** For a form that starts from what the server has now. @param {() => Promise<Form>} load */
export async function loadForm(load) {
  const address = location.hash;
  try {
    const form = await load();
    if (location.hash === address && session.token()) openForm(form);
  } catch (error) {
    notify(explain(error), true);
  }
}

export function closeForms() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** Offers to find out what became of a change whose form is gone. @param {Change} change */
export function followUp(change) {
  const giveUp = () => {
    forget(change);
    closeForms();
    refresh();
  };
  show({
    title: "An earlier change got no answer",
    subject: `${change.title}: ${change.subject}`,
    about: `It was sent at ${clockTime(change.at)}, and may or may not have been done. ${HOW_TO_FIND_OUT}`,
    verb: FIND_OUT,
    async submit() {
      const { replayed } = await deliver(change);
      if (!replayed) return `${change.title}: it is done now.`;
      return change.keyed
        ? `${change.title}: it had gone through, and was not done twice.`
        : `${change.title}: it had been done already, by you or by someone else.`;
    },
  }, button("Forget it", giveUp));
}

/** @param {Form} form @param {Child} [otherButton] */
function show({ title, subject = "", url = "", about, fields: offered = [], verb, dangerous, submit }, otherButton) {
  if (document.querySelector("dialog[open]")) return;
  const fields = offered.filter((field) => field !== false);
  const edited = watchEdits(fields);
  const closing = new AbortController();
  const problem = h("p", { class: "error", role: "alert" });
  const inputs = h("fieldset", { class: "fields" }, fields.map((field) => field.element));
  const submitButton = h("button", { type: "submit", class: dangerous ? "danger" : "primary" }, verb);
  const dialog = h("dialog", { "aria-labelledby": "dialog-title" });
  const form = h("form", { novalidate: true },
    h("header", { id: "dialog-title" }, h("h2", {}, title), subject && h("bdi", { class: "subject" }, subject)),
    about && h("p", { class: "about" }, about),
    fields.length > 0 && inputs,
    h("footer", { class: "actions" }, problem, button("Close", () => dialog.close()), otherButton, submitButton));

  /** @type {{ values: Values, changed: Values, change?: Change, answer?: Answer } | null} Kept until a clear answer comes. */
  let pending = null;

  async function run() {
    const attempt = (pending ??= { values: readValues(fields), changed: readValues(edited()) });
    /** @param {Request} request */
    const send = async (request) => {
      attempt.change ??= newChange({ title, subject, url }, request);
      attempt.answer = await deliver(attempt.change, () => problem.replaceChildren("No answer yet. Finding out what happened…"));
      return attempt.answer;
    };
    inputs.disabled = true;
    return withStory(await submit(attempt.values, { changed: attempt.changed, send, closed: closing.signal }), attempt.answer);
  }

  /** @param {unknown} error */
  function fail(error) {
    const lost = error instanceof Unanswered;
    if (!lost) pending = null;
    inputs.disabled = lost;
    submitButton.textContent = lost ? FIND_OUT : verb;
    submitButton.focus();
    const cause = blame(error, fields);
    if (dialog.open) problem.textContent = lost ? `${cause} ${HOW_TO_FIND_OUT}` : cause;
    else notify(`${title}: ${cause}`, true);
  }

  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    problem.replaceChildren();
    try {
      notify(await run());
      dialog.close();
    } catch (error) {
      fail(error);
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

addEventListener("hashchange", closeForms);
