// Webhooks that did not get through.

import { PATIENT_MS, get, path, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { countdown } from "../ui/countdown.js";
import { act, openForm } from "../ui/dialog.js";
import { badge, button, empty, heading, link, orderLink, time } from "../ui/parts.js";
import { PAGE_SIZE, pager, table } from "../ui/table.js";
/** @import { FailedWebhook, Page, View } from "../lib/types.js" */

/** @type {View} */
export const webhooksView = {
  async render({ can_edit }, route) {
    /** @type {Page<FailedWebhook>} */
    const { data, next } = await get("/v1/admin/webhooks/failed", { after: route.query.after, limit: PAGE_SIZE });
    return [
      heading("Failed webhooks", "Oldest first. A dead letter has used up its attempts, and is sent again only if you ask.",
        can_edit && data.length > 0 && button("Send all again", () => redeliver("/v1/admin/webhooks/redeliver"), "primary")),
      h("section", { class: "card" },
        data.length > 0 ? failureTable(data, can_edit) : empty("No webhook is failing"),
        pager(route, next)),
    ];
  },
};

/** @param {string} url */
function redeliver(url) {
  return act(async () => `Queued ${plural((await send("POST", url, undefined, PATIENT_MS)).queued, "webhook")}.`);
}

/** @param {FailedWebhook} failure */
function discard({ id }) {
  openForm({
    title: "Discard this webhook?",
    about: "It is never sent again. Its event stays in the feed.",
    verb: "Discard webhook",
    dangerous: true,
    async submit() {
      await send("POST", path`/v1/admin/webhooks/failed/${id}/discard`);
      return "Webhook discarded.";
    },
  });
}

/** @param {FailedWebhook[]} failures @param {boolean} canEdit */
function failureTable(failures, canEdit) {
  /** @param {FailedWebhook["event"]} event */
  const subject = ({ data }) => (data.order_id ? orderLink(data.order_id) : data.sku && link("items", data.sku));
  /** @param {FailedWebhook} failure */
  const actions = (failure) => [
    button("Send again", () => redeliver(path`/v1/admin/webhooks/failed/${failure.id}/redeliver`), "small"),
    " ",
    button("Discard", () => discard(failure), "small"),
  ];
  return table(failures, ({ id }) => id, [
    ["Event", ({ event }) => [event.type, h("small", {}, subject(event))]],
    ["Endpoint", ({ endpoint }) => endpoint],
    ["State", ({ retry_at }) => (retry_at ? [badge("retrying"), h("small", {}, "in ", countdown(retry_at))] : badge("dead_letter"))],
    ["Attempts", ({ attempts }) => count(attempts), "number"],
    ["Last error", ({ error, failed_at }) => [error, h("small", {}, time(failed_at))], "wide"],
    canEdit && ["Actions", actions, "buttons"],
  ]);
}
