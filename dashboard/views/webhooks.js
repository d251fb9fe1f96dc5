// Webhooks that did not get through.

import { discard, redeliver, redeliverAll } from "../actions/webhook.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, plural, timeLeft } from "../lib/format.js";
import { checkPage } from "../lib/router.js";
import { countdown } from "../ui/countdown.js";
import { badge, button, card, empty, facts, heading, link, orderLink, time } from "../ui/parts.js";
import { PAGE_SIZE, pager, table } from "../ui/table.js";
/** @import { FailedWebhook, Page, View, WebhookLag } from "../lib/types.js" */

/** @type {View} */
export const webhooksView = {
  async render({ can_edit, webhook_lag }, route) {
    /** @type {Page<FailedWebhook>} */
    const { data, next } = await get("/v1/admin/webhooks/failed", { after: route.query.after, limit: PAGE_SIZE });
    checkPage(route, data);
    return [
      heading("Failed webhooks", "Oldest first. A dead letter has used up its attempts, and is sent again only if you ask.",
        can_edit && data.length > 0 && button("Send all again", redeliverAll, "primary")),
      webhook_lag.length > 0 && card("Waiting to be sent", facts(webhook_lag.map((lag) => [lag.endpoint, backlog(lag)]))),
      h("section", { class: "card" },
        data.length > 0 ? failureTable(data, can_edit) : empty("No webhook is failing"),
        pager(route, next)),
    ];
  },
};

/** @param {WebhookLag} lag */
function backlog({ events, seconds }) {
  return events === 0 ? "Nothing" : `${plural(events, "event")}, the oldest for ${timeLeft(seconds * 1000)}`;
}

/** @param {FailedWebhook[]} failures @param {boolean} canEdit */
function failureTable(failures, canEdit) {
  /** @param {FailedWebhook["event"]} event */
  const subject = ({ data }) => (data.order_id ? orderLink(data.order_id) : data.sku && link("items", data.sku));
  /** @param {FailedWebhook} failure */
  const actions = (failure) => [
    button("Send again", () => redeliver(failure), "small"),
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
