// The shop at a glance.

import { editSale } from "../actions/sale.js";
import { h } from "../lib/dom.js";
import { cappedCount, plural } from "../lib/format.js";
import { href } from "../lib/router.js";
import { button, card, empty, heading, stockFigures } from "../ui/parts.js";
import { itemTable } from "./items.js";
import { saleTable } from "./sales.js";
import { trafficCard } from "./traffic.js";
/** @import { View } from "../lib/types.js" */

const SHOWN = 5;

/** @type {View} */
export const overviewView = {
  query: () => ({ totals: true, sale_limit: SHOWN, busiest: true, limit: SHOWN }),
  render({ alerts, totals, sales, items, can_edit }) {
    const current = sales.data.filter((sale) => sale.state !== "ended");
    return [
      heading("Overview", `${plural(totals.items, "item")}, counted across all replicas`,
        can_edit && button("New sale", () => editSale(), "primary")),
      h("div", { class: "warnings" },
        warning("refunds", alerts.refunds_due, "payment is due for refund", "payments are due for refund"),
        warning("webhooks", alerts.failed_webhooks, "webhook has failed", "webhooks have failed")),
      stockFigures(totals),
      trafficCard(),
      card("Running and coming sales",
        current.length > 0 ? saleTable(current, can_edit) : empty("No sale is running or scheduled"),
        h("a", { href: href("sales") }, "All sales")),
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
