// One item, with the history of its stock.

import { editItem, restock } from "../actions/item.js";
import { ApiError, get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, localTime, plural, signed, words } from "../lib/format.js";
import { showMoney } from "../lib/money.js";
import { checkPage, href } from "../lib/router.js";
import { inBothZones } from "../ui/countdown.js";
import { button, card, empty, facts, heading, link, orderLink, stockFigures, time } from "../ui/parts.js";
import { pager, table } from "../ui/table.js";
import { itemBadges } from "./items.js";
/** @import { Page, StockChange, View } from "../lib/types.js" */

/** Each change lists a whole batch's orders, so a page of them is kept short. */
const CHANGES_SHOWN = 20;

/** @type {View} */
export const itemView = {
  query: (route) => ({ sku: route.id, limit: 2 }),
  async render({ can_edit, items }, route) {
    const [item] = items.data;
    if (!item) throw new ApiError(404, { detail: "There is no such item." });
    /** @type {Page<StockChange>} */
    const history = await get(path`/v1/admin/items/${route.id}/history`, { after: route.query.after, limit: CHANGES_SHOWN });
    checkPage(route, history.data);
    return [
      heading(item.name || item.sku, [itemBadges(item), h("bdi", { class: "id" }, item.sku)], [
        h("a", { class: "button", href: href("orders", "", { sku: item.sku }) }, "Orders"),
        can_edit && [button("Edit", () => editItem(item.sku)), button("Restock", () => restock(item), "primary")],
      ]),
      stockFigures(item),
      card("Settings", facts([
        ["Price", item.price ? showMoney(item.price) : "None"],
        ["Sale", item.sale ? link("sales", item.sale) : "None, so it is always on sale"],
        ["Limit per buyer", item.per_buyer_limit === null ? "None of its own" : count(item.per_buyer_limit)],
        ["Opens", item.starts_at && inBothZones(item.starts_at)],
        ["Closes", item.ends_at && inBothZones(item.ends_at)],
      ])),
      card("Stock history", [
        history.data.length > 0 ? historyTable(history.data) : empty("Its stock has never changed"),
        pager(route, history.next),
      ]),
    ];
  },
};

/** @param {StockChange} change */
function cause({ cause, stocktake, total_change, short_change }) {
  if (stocktake) return "Stocktake";
  return cause === "restocked" && total_change - short_change < 0 ? "Withdrawn" : words(cause);
}

/** @param {StockChange} change */
function detail({ orders, order_ids: [first], reason, set_unsold, as_of }) {
  if (first) return [orderLink(first), orders > 1 && ` and ${plural(orders - 1, "other")}`];
  return [set_unsold != null && as_of && h("div", {}, `${count(set_unsold)} unsold on ${localTime(as_of)}`), reason];
}

/** @param {StockChange[]} changes */
function historyTable(changes) {
  return table(changes, (change) => change.created_at + change.cause, [
    ["Cause", (change) => [cause(change), h("small", {}, detail(change))]],
    ["When", (change) => time(change.created_at), "wide"],
    ["Available", (change) => signed(change.available_change), "number"],
    ["Held", (change) => signed(change.held_change), "number"],
    ["Sold", (change) => signed(change.sold_change), "number"],
    changes.some((change) => change.short_change) && ["Short", (change) => signed(change.short_change), "number"],
  ]);
}
