// Turns the search in the address into the API's filter, for the list of orders and its export.

import { ApiError, get } from "./api.js";
import { explain } from "./dom.js";
import { fromLocalTime } from "./format.js";
/** @import { Order, Page, Query, Route } from "./types.js" */

/** What the search form calls each of the API's parameters. */
export const FILTER_LABELS = {
  search: "Search", status: "Status", sale: "Sale id", sku: "SKU",
  created_after: "Placed after", created_before: "Placed before",
};

/** Throws as the API would if a date is not whole. @param {Route["query"]} search @returns {Query} */
export function orderFilter({ find, status, sale, sku, from, from_time, to, to_time }) {
  return {
    search: find, status, sale, sku, test: Boolean(find),
    created_after: instant("created_after", from, from_time),
    created_before: instant("created_before", to, to_time),
  };
}

/**
 * @param {Route["query"]} search @param {string | null | undefined} after @param {number} limit
 * @returns {Promise<Page<Order>>}
 */
export async function searchOrders(search, after, limit) {
  return get("/v1/orders", { ...orderFilter(search), after, limit });
}

/** A day with no time means its start. @param {keyof typeof FILTER_LABELS} field @param {string} [day] @param {string} [time] */
function instant(field, day = "", time = "") {
  if (!day && !time) return null;
  try {
    return fromLocalTime(day.includes("T") ? day : `${day}T${time || "00:00"}`);
  } catch (error) {
    throw new ApiError(422, { field, detail: `${FILTER_LABELS[field]}: ${explain(error)}` });
  }
}
