// Finding orders, for the list and for its export.

import { ApiError, get, path } from "./api.js";
/** @import { Order, Page, Route } from "./types.js" */

/** @param {string | undefined} local As a datetime-local input gives it. */
function instant(local) {
  return local && (new Date(local).toJSON() ?? local);
}

/**
 * `find` may be an order's id, a buyer or a payment reference. Only a buyer can have many orders,
 * so pages follow the buyer, and the other two join the first page.
 * @param {Route["query"]} search @param {string | null | undefined} after @param {number} limit
 * @returns {Promise<Page<Order>>}
 */
export async function searchOrders({ find, status, sale, sku, from, to }, after, limit) {
  const times = { created_after: instant(from), created_before: instant(to) };
  const filter = { status, sale, sku, ...times, after, limit, test: Boolean(find) };
  if (!find || after) return get("/v1/orders", { ...filter, buyer: find });

  /** @type {[Page<Order> | null, Page<Order>, Order | null]} */
  const [bought, paid, named] = await Promise.all([
    get("/v1/orders", { ...filter, buyer: find }).catch(unlessNoSuchBuyerOrOrder),
    get("/v1/orders", { ...filter, payment_reference: find }),
    /^[\da-f-]{32,36}$/i.test(find) ? get(path`/v1/orders/${find}`).catch(unlessNoSuchBuyerOrOrder) : null,
  ]);
  const found = [...(named ? [named] : []), ...paid.data, ...(bought?.data ?? [])];
  return { data: [...new Map(found.map((order) => [order.id, order])).values()], next: bought?.next ?? null };
}

/** A payment reference may be too long to be a buyer. @param {unknown} error */
function unlessNoSuchBuyerOrOrder(error) {
  if (error instanceof ApiError && (error.status === 404 || error.field === "buyer")) return null;
  throw error;
}
