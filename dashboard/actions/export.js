// Downloading orders and items.

import { get } from "../lib/api.js";
import { ITEM_HEADER, ORDER_HEADER, itemRow, orderRows } from "../lib/csv.js";
import { explain, h } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { currentRoute } from "../lib/router.js";
import { searchOrders } from "../lib/search.js";
import { openForm } from "../ui/dialog.js";
/** @import { Page } from "../lib/types.js" */

const PAGE_SIZE = 1000;
/** The file is built in the browser's memory. */
const MOST = 250_000;
/** Without it, Excel misreads text that is not ASCII. */
const BYTE_ORDER_MARK = "\uFEFF";

export function exportOrders() {
  const { query } = currentRoute();
  const about = "Every order that this search finds, with a row for each of its lines.";
  offer("order", about, ORDER_HEADER, orderRows, (after) => searchOrders(query, after, PAGE_SIZE));
}

/** @param {string} [sale] */
export function exportItems(sale) {
  const about = `Every item${sale ? " of this sale" : ""}, in a form that stockade import reads.`;
  offer("item", about, ITEM_HEADER, itemRow, (after) => get("/v1/items", { sale, after, limit: PAGE_SIZE }));
}

/**
 * A file is saved only once it is whole. Closing the dialog stops the work.
 * @template Entry
 * @param {string} noun @param {string} about @param {string} header @param {(entry: Entry) => string} rows
 * @param {(after: string | null) => Promise<Page<Entry>>} fetchPage
 */
function offer(noun, about, header, rows, fetchPage) {
  const progress = h("span");
  openForm({
    title: `Export ${noun}s`,
    about: [about, " ", progress],
    verb: "Download CSV",
    async submit(_, { closed }) {
      const parts = [BYTE_ORDER_MARK, header];
      let entries = 0;
      /** @type {string | null} */
      let after = null;
      do {
        if (entries >= MOST) throw new Error(`There are over ${count(MOST)}. Use stockade export, which streams them.`);
        /** @type {Page<Entry>} */
        const page = await fetchPage(after).catch((cause) => {
          throw new Error(`Nothing was saved. ${explain(cause)}`, { cause });
        });
        closed.throwIfAborted();
        parts.push(page.data.map(rows).join(""));
        entries += page.data.length;
        progress.textContent = `${count(entries)} so far.`;
        after = page.next;
      } while (after);
      save(`${noun}s.csv`, new Blob(parts, { type: "text/csv" }));
      return `Exported ${plural(entries, noun)}.`;
    },
  });
}

/** @param {string} name @param {Blob} file */
function save(name, file) {
  const address = URL.createObjectURL(file);
  h("a", { href: address, download: name }).click();
  // The browser reads the file some time after the click.
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
