// Searching orders.

import { exportOrders } from "../actions/export.js";
import { ApiError } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, plainly, words } from "../lib/format.js";
import { showMoney } from "../lib/money.js";
import { checkPage } from "../lib/router.js";
import { FILTER_LABELS, searchOrders } from "../lib/search.js";
import { optionsOf } from "../ui/fields.js";
import { filters, searchBox } from "../ui/filters.js";
import { badge, button, empty, heading, orderLink, time } from "../ui/parts.js";
import { PAGE_SIZE, pager, table } from "../ui/table.js";
/** @import { Order, Route, Units, View } from "../lib/types.js" */

const STATUSES = ["held", "confirmed", "cancelled", "expired", "refunded"];
const LINES_SHOWN = 3;

/** @type {View} */
export const ordersView = {
  render: async (_, route) => [
    heading("Orders", "Newest first", button("Export CSV", exportOrders)),
    h("section", { class: "card" }, searchForm(route.query), await results(route)),
  ],
};

/** @param {Route["query"]} query */
function searchForm(query) {
  /** @param {string} label @param {string} name */
  const input = (label, name) => h("label", {}, label, h("input", { name, value: query[name] }));
  /** Two inputs, since one for both gives no date until it has a time. @param {string} label @param {string} name */
  const moment = (label, name) => {
    const [day, time = query[`${name}_time`]] = query[name]?.split("T") ?? [];
    return h("label", { class: "moment" }, label, h("span", {},
      h("input", { name, type: "date", max: "9999-12-31", value: day }),
      h("input", { name: `${name}_time`, type: "time", value: time, "aria-label": `${label}: time of day` })));
  };
  const statuses = optionsOf(STATUSES.map((status) => [status, words(status)]), query.status);
  return filters(
    searchBox("find", "Order id, buyer, or payment or refund reference", query.find),
    h("label", {}, "Status", h("select", { name: "status" }, h("option", { value: "" }, "Any"), statuses)),
    input(FILTER_LABELS.sale, "sale"),
    input(FILTER_LABELS.sku, "sku"),
    moment(FILTER_LABELS.created_after, "from"),
    moment(FILTER_LABELS.created_before, "to"),
  );
}

/** @param {Route} route */
async function results(route) {
  try {
    const { data, next } = await searchOrders(route.query, route.query.after, PAGE_SIZE);
    checkPage(route, data);
    if (data.length > 0) return [orderTable(data), pager(route, next)];
    return Object.keys(route.query).length > 0
      ? empty("No order matches", "Ids, buyers, references and SKUs must be given whole and exactly.")
      : empty("No orders yet");
  } catch (error) {
    if (error instanceof ApiError && error.status === 422) return empty("This search is not valid", plainly(error, FILTER_LABELS));
    throw error;
  }
}

/** @param {Units[]} lines */
export function unitList(lines) {
  const shown = lines.slice(0, LINES_SHOWN).map(({ sku, quantity }) => h("div", {}, `${count(quantity)} × `, h("bdi", {}, sku)));
  return [shown, lines.length > LINES_SHOWN && h("small", {}, `and ${lines.length - LINES_SHOWN} more`)];
}

/** @param {Order[]} orders */
function orderTable(orders) {
  return table(orders, (order) => order.id, [
    ["Order", (order) => orderLink(order.id)],
    ["Status", (order) => badge(order.status)],
    ["Buyer", (order) => order.buyer],
    ["Total", (order) => showMoney(order.total), "number"],
    ["Lines", (order) => unitList(order.lines), "wide"],
    ["Placed", (order) => time(order.created_at), "wide"],
  ]);
}
