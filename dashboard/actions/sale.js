// Creating, changing, pausing and ending sales.

import { PATIENT_MS, get, path } from "../lib/api.js";
import { now } from "../lib/clock.js";
import { href } from "../lib/router.js";
import { act } from "../ui/act.js";
import { loadForm, openForm } from "../ui/dialog.js";
import { checkField, choiceField, countField, textField, timeField } from "../ui/fields.js";
import { button } from "../ui/parts.js";
/** @import { Sale } from "../lib/types.js" */

/** @param {Sale} sale */
function target({ id, name }) {
  return { subject: name ? `${name} (${id})` : id, url: path`/v1/admin/sales/${id}` };
}

/** @param {Partial<Sale>} sale */
function settingsFields(sale) {
  return [
    textField("name", "Name", sale.name, { half: !sale.id }),
    timeField("starts_at", "Starts", sale.starts_at, { required: true }),
    timeField("ends_at", "Ends", sale.ends_at, { hint: "Blank for no end." }),
    countField("per_buyer_limit", "Limit per buyer", sale.per_buyer_limit, { half: true, hint: "Over all its items. Blank for none." }),
    countField("capacity", "Capacity", sale.capacity, { half: true, hint: "Units over all its items. Blank for none." }),
    countField("hold_seconds", "Seconds to pay", sale.hold_seconds, { half: true, hint: "Blank for the server's default." }),
    choiceField("admission", "Admission", sale.admission, [["open", "Open to all at once"], ["queue", "Waiting room"]], { half: true }),
    checkField("public", "Public status", sale.public, "Anyone may read its state and times without a token."),
  ];
}

export function createSale() {
  openForm({
    title: "New sale",
    url: "/v1/admin/sales",
    fields: [
      textField("id", "Id", "", { required: true, half: true, hint: "Used in the API. It cannot be changed." }),
      ...settingsFields({}),
      checkField("test", "Test sale", false, "Stays out of totals, feeds and exports, and can be deleted."),
    ],
    verb: "Create sale",
    async submit(values, { send, closed }) {
      const { body } = await send({ body: values, doneIf: "already_exists" });
      if (!closed.aborted) location.hash = href("sales", values.id);
      return body ? "Sale created." : `A sale ${values.id} exists. Check that its settings are yours.`;
    },
  });
}

/** @param {string} id */
export function editSale(id) {
  return loadForm(async () => {
    /** @type {Sale} */
    const sale = await get(path`/v1/sales/${id}`);
    return {
      title: "Edit sale",
      ...target(sale),
      fields: settingsFields(sale),
      verb: "Save",
      async submit(_, { changed, send }) {
        if (Object.keys(changed).length === 0) return "Nothing was changed.";
        await send({ method: "PATCH", body: changed });
        return "Sale saved.";
      },
    };
  });
}

/** @param {Sale} sale @param {string} style */
export function pauseOrResumeButton(sale, style) {
  if (sale.paused) return button("Resume", () => resumeSale(sale), style);
  return sale.state !== "ended" && button("Pause", () => pauseSale(sale), style);
}

/** Pausing is urgent and sells nothing, so it asks no question. @param {Sale} sale */
function pauseSale(sale) {
  return act({ title: "Pause sale", ...target(sale) }, { method: "PATCH", body: { paused: true } },
    () => "Sale paused. Existing holds can still be paid.");
}

/** @param {Sale} sale */
function resumeSale(sale) {
  openForm({
    title: "Resume sale",
    ...target(sale),
    about: "It is paused, perhaps by a colleague. Resuming lets buyers order again.",
    verb: "Resume sale",
    async submit(_, { send }) {
      const { body } = await send({ method: "PATCH", body: { paused: false } });
      return body.state === "scheduled" ? "Sale resumed. It opens at its start." : "Sale resumed.";
    },
  });
}

/** @param {Sale} sale */
export function endSale(sale) {
  openForm({
    title: "End sale",
    ...target(sale),
    about: "It takes no more orders. Existing holds can still be paid.",
    verb: "End sale",
    dangerous: true,
    async submit(_, { send }) {
      await send({ method: "PATCH", body: { ends_at: new Date(now()).toISOString() } });
      return "Sale ended.";
    },
  });
}

/** @param {Sale} sale */
export function deleteSale(sale) {
  openForm({
    title: "Delete test sale",
    ...target(sale),
    about: "Its items and its orders go with it. This cannot be undone.",
    verb: "Delete sale",
    dangerous: true,
    async submit(_, { send, closed }) {
      await send({ method: "DELETE", doneIf: "not_found", timeout: PATIENT_MS });
      if (!closed.aborted) location.hash = href("sales");
      return "Test sale deleted.";
    },
  });
}
