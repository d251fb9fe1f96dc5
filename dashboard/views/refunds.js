// Payments that bought nothing.

import { settleRefund } from "../actions/order.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { showMoney } from "../lib/money.js";
import { checkPage } from "../lib/router.js";
import { button, empty, heading, orderLink, time } from "../ui/parts.js";
import { PAGE_SIZE, pager, table } from "../ui/table.js";
/** @import { Page, Payment, View } from "../lib/types.js" */

/** @type {Record<string, string>} */
const REASONS = {
  no_stock: "The hold had expired and the units were gone",
  buyer_limit_reached: "The hold had expired and the buyer was at a limit",
  sale_changed: "The hold had expired and an item had changed sale",
  too_late: "The hold had expired too long before",
  cancelled: "The order had been cancelled",
  already_paid: "The order had already been paid",
};

/** @param {Payment} payment */
export function refundReason({ reason }) {
  return reason && (REASONS[reason] ?? words(reason));
}

/** @type {View} */
export const refundsView = {
  async render({ can_edit }, route) {
    /** @type {Page<Payment>} */
    const { data, next } = await get("/v1/refunds-due", { after: route.query.after, limit: PAGE_SIZE });
    checkPage(route, data);
    const list = table(data, (payment) => payment.id, [
      ["Payment", (payment) => [h("bdi", { class: "id" }, payment.reference), h("small", {}, refundReason(payment))]],
      ["Order", (payment) => orderLink(payment.order_id), "double"],
      ["Amount", (payment) => showMoney(payment.amount), "number"],
      ["Received", (payment) => time(payment.created_at), "wide"],
      can_edit && ["Actions", (payment) => button("Mark paid back", () => settleRefund(payment), "small"), "buttons"],
    ]);
    return [
      heading("Refunds due", "Payments that bought nothing. Pay each back through your payment provider, then mark it here."),
      h("section", { class: "card" }, data.length > 0 ? list : empty("No refunds are due"), pager(route, next)),
    ];
  },
};
