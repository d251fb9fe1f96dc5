// One order, and what has happened to it.

import { cancelOrder, confirmOrder, extendHold, refundOrder } from "../actions/order.js";
import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, localTime, words } from "../lib/format.js";
import { showMoney } from "../lib/money.js";
import { href } from "../lib/router.js";
import { countdown } from "../ui/countdown.js";
import { badge, button, card, facts, heading, link, time } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { unitList } from "./orders.js";
import { refundReason } from "./refunds.js";
/** @import { Child } from "../lib/dom.js" */
/** @import { Order, OrderEvent, Payment, Refund, View } from "../lib/types.js" */

/** @typedef {{ at: string | null | false, title: string, detail?: Child }} Step */

/** @type {View} */
export const orderView = {
  async render({ can_edit }, route) {
    /** @type {Order} */
    const order = await get(path`/v1/orders/${route.id}`);
    return [
      heading("Order", [badge(order.status), h("span", { class: "id" }, order.id)], can_edit && actions(order)),
      h("div", { class: "columns" },
        h("div", { class: "stack" },
          card("Details", details(order)),
          card("Lines", lines(order)),
          order.metadata && card("Metadata", h("pre", {}, JSON.stringify(order.metadata, null, 2)))),
        card("History", history(order))),
    ];
  },
};

/** @param {Order} order */
function actions(order) {
  const held = order.status === "held";
  return [
    held && button("Cancel hold", () => cancelOrder(order)),
    held && button("Extend hold", () => extendHold(order)),
    (held || order.status === "expired") && button("Record payment", () => confirmOrder(order), "primary"),
    order.status === "confirmed" && button("Refund", () => refundOrder(order)),
  ];
}

/** @param {Order} order */
function details(order) {
  return facts([
    ["Buyer", h("a", { href: href("orders", "", { find: order.buyer }) }, order.buyer)],
    ["Sale", order.sale && link("sales", order.sale)],
    ["Total", showMoney(order.total)],
    ["Hold ends in", order.status === "held" && order.expires_at && countdown(order.expires_at)],
  ]);
}

/** @param {Order} order */
function lines(order) {
  return table(order.lines, (line) => line.sku, [
    ["Item", (line) => link("items", line.sku)],
    ["Unit price", (line) => showMoney(line.unit_price), "number"],
    ["Quantity", (line) => count(line.quantity), "number"],
    ["Refunded", (line) => count(line.refunded), "number"],
  ]);
}

/** @param {Order} order */
function history(order) {
  /** @type {Step[]} */
  const steps = [
    { at: order.created_at, title: "Placed" },
    ...(order.history ?? []).map(eventStep),
    ...order.payments.flatMap(paymentSteps),
    { at: order.confirmed_at, title: "Confirmed" },
    ...order.refunds.map(refundStep),
    { at: order.status !== "refunded" && order.closed_at, title: words(order.status) },
  ];
  const happened = steps.flatMap(({ at, ...step }) => (at ? [{ at, ...step }] : []));
  happened.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return h("ol", { class: "timeline" }, happened.map(({ at, title, detail }) =>
    h("li", {}, h("strong", {}, title), time(at), detail && h("div", {}, detail))));
}

/** @param {string | null} text */
const reference = (text, label = "Reference") => text && h("div", {}, `${label} `, h("bdi", { class: "id" }, text));

/** @param {OrderEvent} event @returns {Step} */
function eventStep({ type, at, expires_at }) {
  return { at, title: words(type), detail: type === "extended" && expires_at && `Held until ${localTime(expires_at)}` };
}

/** @param {Payment} payment @returns {Step[]} */
function paymentSteps(payment) {
  const title = payment.reason ? "Payment due for refund" : "Payment received";
  return [
    { at: payment.created_at, title, detail: [refundReason(payment), reference(payment.reference)] },
    { at: payment.settled_at, title: "Paid back", detail: [reference(payment.reference, "Payment"), reference(payment.settlement_reference, "Refund reference")] },
  ];
}

/** @param {Refund} refund @returns {Step} */
function refundStep(refund) {
  return {
    at: refund.created_at,
    title: refund.amount ? `Refunded ${showMoney(refund.amount)}` : "Refunded",
    detail: [unitList(refund.lines), refund.restock ? "Back on sale" : "Not restocked", reference(refund.reference)],
  };
}
