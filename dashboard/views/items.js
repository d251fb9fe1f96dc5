// The list of items. The server searches and pages it, so its length costs the browser nothing.

import { exportItems } from "../actions/export.js";
import { createItem, restock } from "../actions/item.js";
import { h } from "../lib/dom.js";
import { cappedCount, count } from "../lib/format.js";
import { showMoney } from "../lib/money.js";
import { checkPage } from "../lib/router.js";
import { filters, searchBox } from "../ui/filters.js";
import { badge, button, empty, heading, link, offerNote, stockBar } from "../ui/parts.js";
import { PAGE_SIZE, pager, table } from "../ui/table.js";
/** @import { ListedItem, LiveStock, Overview, Route, View } from "../lib/types.js" */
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
      overview.can_edit && button("New item", () => createItem(), "primary"),
    ]),
    h("section", { class: "card" }, itemList(overview, route)),
  ],
};

/** @param {Overview} overview @param {Route} route */
export function itemList({ items, can_edit }, route) {
  const { data, count } = items;
  checkPage(route, data);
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

/** @type {Column<LiveStock>[]} */
export const stockColumns = [
  ["Available", (stock) => [count(stock.available), h("small", {}, offerNote(stock))], "number"],
  ["Held", (stock) => [count(stock.held), stock.short > 0 && h("small", { class: "short" }, `${count(stock.short)} short`)], "number"],
  ["Sold", (stock) => count(stock.sold), "number"],
  ["Stock", stockBar, "gauge"],
];

/** Why it cannot be ordered, if it cannot. @param {ListedItem} item */
export function itemBadges({ state, availability, available, total }) {
  const lack = available > 0 ? "at_capacity" : total === 0 ? "no_stock" : availability;
  return h("span", { class: "badges" }, state !== "open" && badge(state), availability !== "available" && badge(lack));
}

/** @param {ListedItem[]} items @param {boolean} canEdit @param {boolean} [withSale] */
export function itemTable(items, canEdit, withSale = true) {
  /** @param {ListedItem} item */
  const title = (item) => [
    link("items", item.sku, item.name),
    h("small", {}, item.name && h("bdi", { class: "id" }, item.sku), " ", itemBadges(item)),
  ];
  return table(items, (item) => item.sku, [
    ["Item", title],
    withSale && ["Sale", (item) => (item.sale ? link("sales", item.sale) : "—")],
    ["Price", (item) => showMoney(item.price), "number"],
    ...stockColumns,
    canEdit && ["Actions", (item) => button("Restock", () => restock(item), "small"), "buttons"],
  ]);
}
