// The list of sales.

import { createSale, pauseOrResumeButton } from "../actions/sale.js";
import { h } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { saleClock } from "../ui/countdown.js";
import { filters, searchBox } from "../ui/filters.js";
import { badge, button, empty, heading, link } from "../ui/parts.js";
import { pager, table } from "../ui/table.js";
import { stockColumns } from "./items.js";
/** @import { Sale, View } from "../lib/types.js" */

const SALES_LISTED = 100;

/** @type {View} */
export const salesView = {
  query: ({ query }) => ({ sale_search: query.search, sale_limit: SALES_LISTED }),
  render({ sales, can_edit }, route) {
    const { search } = route.query;
    const more = sales.count > sales.data.length;
    const summary = more ? `The first ${sales.data.length} of ${count(sales.count)}. Search for the others.` : "";
    const none = search ? empty("No sale matches") : empty("No sales yet", "A sale sets when its items can be bought.");
    return [
      heading("Sales", "Running first, then coming, then ended", can_edit && button("New sale", createSale, "primary")),
      h("section", { class: "card" },
        filters(searchBox("search", "Search by id or name", search)),
        sales.count > 0 ? saleTable(sales.data, can_edit) : none,
        pager(route, null, summary)),
    ];
  },
};

/** @param {Sale} sale */
export function saleBadges(sale) {
  return h("span", { class: "badges" }, badge(sale.state), sale.admission === "queue" && badge("queue"), sale.test && badge("test"));
}

/** @param {Sale[]} sales @param {boolean} canEdit */
export function saleTable(sales, canEdit) {
  return table(sales, (sale) => sale.id, [
    ["Sale", (sale) => [link("sales", sale.id, sale.name), h("small", {}, saleBadges(sale), " ", plural(sale.items, "item"))]],
    ["When", saleClock, "wide"],
    ...stockColumns,
    canEdit && ["Actions", (sale) => pauseOrResumeButton(sale, "small"), "buttons"],
  ]);
}
