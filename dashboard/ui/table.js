// Tables, which become stacked cards on a phone, and their pages.

import { h } from "../lib/dom.js";
import { href } from "../lib/router.js";
/** @import { Child } from "../lib/dom.js" */
/** @import { Route } from "../lib/types.js" */

export const PAGE_SIZE = 50;

/**
 * A title, the cell of a row, and how it is laid out. On a phone, a `wide` cell has a line to itself,
 * and a `double` one two thirds of it.
 * @template Row
 * @typedef {[string, (row: Row) => Child, ("number" | "wide" | "double" | "gauge" | "buttons")?]} Column
 */

/**
 * @template Row
 * @param {Row[]} rows @param {(row: Row) => string | number} key
 * @param {(Column<Row> | false)[]} offered
 */
export function table(rows, key, offered) {
  const columns = offered.filter((column) => column !== false);
  const titles = columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, h("span", {}, title)));
  /** @param {Row} row */
  const cells = (row) => columns.map(([title, cell, kind]) => h("td", { class: kind, "data-label": title }, cell(row)));
  return h("table", {},
    h("thead", {}, h("tr", {}, titles)),
    h("tbody", {}, rows.map((row) => h("tr", { "data-key": key(row) }, cells(row)))));
}

/** @param {Route} route @param {string | null | undefined} next @param {string} [summary] */
export function pager({ section, id, query }, next, summary) {
  /** @param {string} label @param {string | null} after */
  const to = (label, after) =>
    h("a", { class: "button small", "data-key": label, href: href(section, id, { ...query, after }) }, label);
  return Boolean(summary || next || query.after) && h("footer", { class: "pager" },
    h("span", {}, summary), query.after && to("First page", null), next && to("Next page", next));
}
