// Addresses, such as #/items/SHOE-42 or #/orders?status=held.

import { queryString } from "./api.js";
/** @import { Query, Route } from "./types.js" */

/** @returns {Route} */
export function currentRoute() {
  const [, section = "", id = "", search = ""] =
    /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  // Unlike decodeURIComponent, this does not throw on an address that was cut short.
  const decoded = new URLSearchParams(`id=${id.replace(/[+&]/g, encodeURIComponent)}`).get("id");
  return { section, id: decoded ?? "", query: Object.fromEntries(new URLSearchParams(search)) };
}

/** @param {string} section @param {string} [id] @param {Query} [query] */
export function href(section, id = "", query = {}) {
  return `#/${section}${id && "/"}${encodeURIComponent(id)}${queryString(query)}`;
}

/** Changes the search of the current view, and leaves focus where it is. @param {Query} query */
export function setQuery(query) {
  const { section, id } = currentRoute();
  history.replaceState(history.state, "", href(section, id, query));
  refresh();
}

/** Thrown by a view whose page of a list has become empty, so that the first page is shown instead. */
export class EmptyPage extends Error {}

/** @param {Route} route @param {unknown[]} rows */
export function checkPage({ query }, rows) {
  if (query.after && rows.length === 0) throw new EmptyPage();
}

/** Polls now, rather than when the next poll is due. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}

/** @param {() => unknown} listener */
export function onRefresh(listener) {
  addEventListener("refresh", listener);
}
