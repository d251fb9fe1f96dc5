// The list of items. The server searches and pages it, so its length costs the browser nothing.

import { exportItems } from "../actions/export.js";
import { editItem, restock } from "../actions/item.js";
import { h } from "../lib/dom.js";
import { cappedCount, count } from "../lib/format.js";
import { showMoney } from "../lib/money.js";
import { filters, searchBox } from "../ui/filters.js";
import { badge, button, empty, heading, link, stockBar } from "../ui/parts.js";
import { PAGE_SIZE, pager, table } from "../ui/table.js";
/** @import { Item, Overview, Route, Stock, View } from "../lib/types.js" */
/** @import { Column } from "../ui/table.js" */

/** One more than a page, to learn whether there is another. @param {Route} route */
export function itemQuery({ query }) {
  return { search: query.search, after: query.after, limit: PAGE_SIZE + 1 };
}

/** @type {View} */
export const itemsView = {
  query: itemQuery,
  render: (overview, route) => [
    heading("Items", "Live stock, across all replicas", [
      button("Export CSV", () => exportItems()),
      overview.can_edit && button("New item", () => editItem(), "primary"),
    ]),
    h("section", { class: "card" }, itemList(overview, route)),
  ],
};

/** @param {Overview} overview @param {Route} route */
export function itemList({ items, can_edit }, route) {
  const { data, count } = items;
  const summary = count > 0 ? `${cappedCount(count)} ${count === 1 ? "item" : "items"}` : "";
  const page = data.slice(0, PAGE_SIZE);
  const none = route.query.search
    ? empty("No item matches")
    : empty("No items yet", ["Add one here, or load a spreadsheet with ", h("code", {}, "stockade import"), "."]);
  return [
    filters(searchBox("search", "Search by SKU or name", route.query.search)),
    page.length > 0 ? itemTable(page, can_edit, route.section !== "sales") : none,
    pager(route, data.length > PAGE_SIZE ? page.at(-1)?.sku : null, summary),
  ];
}

/** @type {Column<Stock>[]} */
export const stockColumns = [
  ["Available", (stock) => count(stock.available), "number"],
  ["Held", (stock) => count(stock.held), "number"],
  ["Sold", (stock) => count(stock.sold), "number"],
  ["Stock", stockBar, "gauge"],
];

/** @param {Item} item */
export function stockBadge({ available, held, sold }) {
  return available === 0 && badge(held > 0 ? "all_held" : sold > 0 ? "sold_out" : "no_stock");
}

/** @param {Item[]} items @param {boolean} canEdit @param {boolean} [withSale] */
export function itemTable(items, canEdit, withSale = true) {
  /** @param {Item} item */
  const title = (item) => [
    link("items", item.sku, item.name),
    h("small", {}, item.name && h("bdi", { class: "id" }, item.sku), " ", stockBadge(item)),
  ];
  return table(items, (item) => item.sku, [
    ["Item", title],
    withSale && ["Sale", (item) => (item.sale ? link("sales", item.sale) : "—")],
    ["Price", (item) => showMoney(item.price), "number"],
    ...stockColumns,
    canEdit && ["Actions", (item) => button("Restock", () => restock(item), "small"), "buttons"],
  ]);
}
