// A sale's waiting room.

import { ApiError, get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { card, empty, figure } from "../ui/parts.js";
/** @import { Sale } from "../lib/types.js" */

/** @typedef {{ sale: string, waiting: number, passes: number, admitted: number }} Room */

/** @param {Sale} sale */
export async function waitingRoomCard(sale) {
  try {
    /** @type {{ data: Room[] }} */
    const { data } = await get("/v1/admin/queues");
    const room = data.find((room) => room.sale === sale.id);
    return room && card("Waiting room", h("div", { class: "figures" },
      figure("Waiting", count(room.waiting), "buyers in line"),
      figure("Passes", count(room.passes), "not yet used"),
      figure("Admitted", count(room.admitted), "so far")));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // Losing Redis must not take the sale's stock and its pause button off the page.
    return card("Waiting room", h("div", { class: "bad" }, empty("Its figures cannot be read", error.message)));
  }
}
