// One item, with the history of its stock.

import { editItem, restock } from "../actions/item.js";
import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, plural, signed, words } from "../lib/format.js";
import { showMoney } from "../lib/money.js";
import { href } from "../lib/router.js";
import { inBothZones } from "../ui/countdown.js";
import { button, card, empty, facts, heading, link, orderLink, stockFigures, time } from "../ui/parts.js";
import { pager, table } from "../ui/table.js";
import { stockBadge } from "./items.js";
/** @import { Item, Page, StockChange, View } from "../lib/types.js" */

/** Each change lists a whole batch's orders, so a page of them is kept short. */
const CHANGES_SHOWN = 20;

/** @type {View} */
export const itemView = {
  async render({ can_edit }, route) {
    /** @type {[Item, Page<StockChange>]} */
    const [item, history] = await Promise.all([
      get(path`/v1/items/${route.id}`),
      get(path`/v1/admin/items/${route.id}/history`, { after: route.query.after, limit: CHANGES_SHOWN }),
    ]);
    return [
      heading(item.name || item.sku, [stockBadge(item), h("bdi", { class: "id" }, item.sku)], [
        h("a", { class: "button", href: href("orders", "", { sku: item.sku }) }, "Orders"),
        can_edit && [button("Edit", () => editItem(item)), button("Restock", () => restock(item), "primary")],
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

/** @param {StockChange[]} changes */
function historyTable(changes) {
  /** @param {StockChange} change */
  const detail = ({ orders, order_ids: [first], reason }) =>
    first ? [orderLink(first), orders > 1 && ` and ${plural(orders - 1, "other")}`] : reason;
  return table(changes, (change) => change.created_at + change.cause, [
    ["Cause", (change) => [words(change.cause), h("small", {}, detail(change))]],
    ["When", (change) => time(change.created_at), "wide"],
    ["Available", (change) => signed(change.available_change), "number"],
    ["Held", (change) => signed(change.held_change), "number"],
    ["Sold", (change) => signed(change.sold_change), "number"],
  ]);
}
