// Sending failed webhooks again, and giving up on them.

import { PATIENT_MS, path } from "../lib/api.js";
import { plural, shortId } from "../lib/format.js";
import { act } from "../ui/act.js";
import { openForm } from "../ui/dialog.js";
/** @import { FailedWebhook } from "../lib/types.js" */

/** @param {FailedWebhook} failure @param {string} action */
function target({ id, endpoint, event: { type, data } }, action) {
  const about = data.order_id ? `order ${shortId(data.order_id)}` : data.sku;
  return { subject: `${type}${about ? ` of ${about}` : ""}, to ${endpoint}`, url: path`/v1/admin/webhooks/failed/${id}/${action}` };
}

/** @param {FailedWebhook} failure */
export function redeliver(failure) {
  return act({ title: "Send webhook again", ...target(failure, "redeliver") }, { doneIf: "not_found" }, () => "Queued 1 webhook.");
}

export function redeliverAll() {
  const all = { title: "Send webhooks again", subject: "all that have failed", url: "/v1/admin/webhooks/redeliver" };
  // A repeat counts only those that the first attempt left.
  return act(all, { timeout: PATIENT_MS }, ({ body, repeated }) =>
    (repeated ? "Every failed webhook is queued." : `Queued ${plural(body.queued, "webhook")}.`));
}

/** @param {FailedWebhook} failure */
export function discard(failure) {
  openForm({
    title: "Discard webhook",
    ...target(failure, "discard"),
    about: "It is never sent again. Its event stays in the feed.",
    verb: "Discard webhook",
    dangerous: true,
    async submit(_, { send }) {
      await send({ doneIf: "not_found" });
      return "Webhook discarded.";
    },
  });
}
