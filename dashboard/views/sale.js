// One sale, with its items.

import { exportItems } from "../actions/export.js";
import { createItem } from "../actions/item.js";
import { deleteSale, editSale, endSale, pauseOrResumeButton } from "../actions/sale.js";
import { ApiError } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { href } from "../lib/router.js";
import { inBothZones, saleClock } from "../ui/countdown.js";
import { button, card, facts, heading, stockFigures } from "../ui/parts.js";
import { itemList, itemQuery } from "./items.js";
import { waitingRoomCard } from "./queue.js";
import { saleBadges } from "./sales.js";
import { trafficCard } from "./traffic.js";
/** @import { Sale, View } from "../lib/types.js" */

/** @type {View} */
export const saleView = {
  query: (route) => ({ sale: route.id, sale_limit: 1, ...itemQuery(route) }),
  async render(overview, route) {
    const [sale] = overview.sales.data;
    if (!sale) throw new ApiError(404, { detail: "There is no such sale." });
    return [
      heading(sale.name || sale.id, [saleBadges(sale), h("bdi", { class: "id" }, sale.id)], [
        h("a", { class: "button", href: href("orders", "", { sale: sale.id }) }, "Orders"),
        overview.can_edit && [
          sale.test && button("Delete", () => deleteSale(sale), "danger"),
          sale.state !== "ended" && button("End", () => endSale(sale)),
          button("Edit", () => editSale(sale.id)),
          pauseOrResumeButton(sale, "primary"),
        ],
      ]),
      stockFigures(sale, h("div", { class: "figure" }, saleClock(sale))),
      sale.admission === "queue" && (await waitingRoomCard(sale)),
      sale.state !== "ended" && trafficCard(),
      card("Items", itemList(overview, route), [
        button("Export CSV", () => exportItems(sale.id), "small"),
        overview.can_edit && button("New item", () => createItem(sale.id), "small"),
      ]),
      card("Settings", settings(sale)),
    ];
  },
};

/** @param {Sale} sale */
function settings(sale) {
  return facts([
    ["Starts", inBothZones(sale.starts_at)],
    ["Ends", sale.ends_at ? inBothZones(sale.ends_at) : "No end"],
    ["Limit per buyer", sale.per_buyer_limit === null ? "None" : count(sale.per_buyer_limit)],
    ["Capacity", sale.capacity === null ? "All its items' stock" : plural(sale.capacity, "unit")],
    ["Holds last", sale.hold_seconds === null ? "The server's default" : plural(sale.hold_seconds, "second")],
    ["Admission", sale.admission === "queue" ? "Through the waiting room" : "Open to all at once"],
    ["Public status", sale.public ? "Anyone may read it" : "Needs a token"],
  ]);
}
