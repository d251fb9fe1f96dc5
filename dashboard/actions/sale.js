// Creating, changing and pausing sales.

import { PATIENT_MS, path, send } from "../lib/api.js";
import { href } from "../lib/router.js";
import { act, openForm } from "../ui/dialog.js";
import { checkField, choiceField, countField, textField, timeField } from "../ui/fields.js";
import { button } from "../ui/parts.js";
/** @import { Sale } from "../lib/types.js" */

/** @param {Sale} [sale] Without one, creates a sale. */
export function editSale(sale) {
  openForm({
    title: sale ? "Edit sale" : "New sale",
    about: sale?.id,
    fields: [
      !sale && textField("id", "Id", "", { required: true, half: true, hint: "Used in the API. It cannot be changed." }),
      textField("name", "Name", sale?.name, { half: !sale }),
      timeField("starts_at", "Starts", sale?.starts_at, { required: true }),
      timeField("ends_at", "Ends", sale?.ends_at, { hint: "Blank for no end." }),
      countField("per_buyer_limit", "Limit per buyer", sale?.per_buyer_limit, { half: true, hint: "Over all its items. Blank for none." }),
      countField("capacity", "Capacity", sale?.capacity, { half: true, hint: "Units over all its items. Blank for none." }),
      countField("hold_seconds", "Seconds to pay", sale?.hold_seconds, { half: true, hint: "Blank for the server's default." }),
      choiceField("admission", "Admission", sale?.admission, [["open", "Open to all at once"], ["queue", "Waiting room"]], { half: true }),
      checkField("public", "Public status", sale?.public, "Anyone may read its state and times without a token."),
      !sale && checkField("test", "Test sale", false, "Stays out of totals, feeds and exports, and can be deleted."),
    ],
    verb: sale ? "Save" : "Create sale",
    async submit(values, { changed }) {
      if (sale) {
        await send("PATCH", path`/v1/admin/sales/${sale.id}`, changed);
        return "Sale saved.";
      }
      location.hash = href("sales", (await send("POST", "/v1/admin/sales", values)).id);
      return "Sale created.";
    },
  });
}

/** Pausing is urgent and can be undone, so it asks no question. @param {Sale} sale @param {string} style */
export function pauseButton({ id, paused, state }, style) {
  const toggle = async () => {
    await send("PATCH", path`/v1/admin/sales/${id}`, { paused: !paused });
    return paused ? "Sale resumed." : "Sale paused. Existing holds can still be paid.";
  };
  /** The second half of a double click could land after the button has become its opposite. */
  const onclick = (/** @type {MouseEvent} */ event) => event.detail < 2 && act(toggle);
  return state !== "ended" && button(paused ? "Resume" : "Pause", onclick, style);
}

/** @param {Sale} sale */
export function deleteSale(sale) {
  openForm({
    title: "Delete this test sale?",
    about: "Its items and its orders go with it. This cannot be undone.",
    verb: "Delete sale",
    dangerous: true,
    async submit() {
      await send("DELETE", path`/v1/admin/sales/${sale.id}`, undefined, PATIENT_MS);
      location.hash = href("sales");
      return "Test sale deleted.";
    },
  });
}
