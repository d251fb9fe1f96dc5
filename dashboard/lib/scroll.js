// Where a view is scrolled to when it arrives.

import { currentRoute, href } from "./router.js";

/** @type {Map<number, number>} For each entry of the tab's history that has been left. */
const positions = new Map();
let entry = 0;
let list = "";

history.scrollRestoration = "manual";

/**
 * Call it before the new view replaces the old. Back and Forward return to where the view was left,
 * another page of the same list stays put, and anything else starts at the top.
 */
export function nextScrollPosition() {
  positions.set(entry, scrollY);
  entry = history.state ?? Math.random();
  history.replaceState(entry, "");
  const { section, id, query } = currentRoute();
  const before = list;
  list = href(section, id);
  const paging = before === list && (query.after !== undefined || document.querySelector(".pager") !== null);
  return positions.get(entry) ?? (paging ? scrollY : 0);
}
