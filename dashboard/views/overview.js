// The shop at a glance.

import { createSale } from "../actions/sale.js";
import { h } from "../lib/dom.js";
import { cappedCount, plural } from "../lib/format.js";
import { href } from "../lib/router.js";
import { button, card, empty, heading, stockFigures } from "../ui/parts.js";
import { itemTable } from "./items.js";
import { saleTable } from "./sales.js";
import { trafficCard } from "./traffic.js";
/** @import { View, WebhookLag } from "../lib/types.js" */

const SALES_SHOWN = 8;
const ITEMS_SHOWN = 5;
/** A webhook endpoint that is this far behind, by either measure, gets a warning. */
const LAG = { seconds: 30, events: 1000 };

/** @type {View} */
export const overviewView = {
  // One sale more than is shown, to learn whether any are left out.
  query: () => ({ totals: true, sale_limit: SALES_SHOWN + 1, busiest: true, limit: ITEMS_SHOWN }),
  render({ alerts, webhook_lag, totals, sales, items, can_edit }) {
    const current = sales.data.filter((sale) => sale.state !== "ended");
    return [
      heading("Overview", `${plural(totals.items, "item")}, counted across all replicas`,
        can_edit && button("New sale", createSale, "primary")),
      h("div", { class: "warnings" },
        warning("refunds", alerts.refunds_due, "payment is due for refund", "payments are due for refund"),
        warning("webhooks", alerts.failed_webhooks, "webhook has failed", "webhooks have failed"),
        webhook_lag.map(lagWarning)),
      stockFigures(totals),
      card("Running and coming sales", [
        current.length > 0 ? saleTable(current.slice(0, SALES_SHOWN), can_edit) : empty("No sale is running or scheduled"),
        current.length > SALES_SHOWN && h("footer", { class: "pager" }, h("a", { href: href("sales") }, "More sales are running or coming")),
      ], h("a", { href: href("sales") }, "All sales")),
      trafficCard(),
      card("Busiest items",
        items.count ? itemTable(items.data, can_edit) : empty("No items yet"),
        h("a", { href: href("items") }, "All items")),
    ];
  },
};

/** @param {string} section @param {number} number @param {string} one @param {string} many */
function warning(section, number, one, many) {
  return number > 0 && h("a", { class: "warning", "data-key": section, href: href(section) },
    `${cappedCount(number)} ${number === 1 ? one : many}`);
}

/** @param {WebhookLag} lag */
function lagWarning({ endpoint, events, seconds }) {
  return (seconds >= LAG.seconds || events >= LAG.events) &&
    h("a", { class: "warning", "data-key": `lag ${endpoint}`, href: href("webhooks") },
      `Webhooks to ${endpoint} are ${plural(events, "event")} behind`);
}
