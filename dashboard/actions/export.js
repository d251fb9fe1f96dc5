// Downloading orders and items, as the server writes them.

import { ApiError, queryString, session } from "../lib/api.js";
import { currentRoute } from "../lib/router.js";
import { orderFilter } from "../lib/search.js";
import { openForm } from "../ui/dialog.js";
/** @import { Query } from "../lib/types.js" */

/** Without it, Excel misreads text that is not ASCII. */
const BYTE_ORDER_MARK = "\uFEFF";

export function exportOrders() {
  const { query } = currentRoute();
  offer("orders", "Every order that this search finds, with a row for each of its lines.", () => orderFilter(query));
}

/** @param {string} [sale] */
export function exportItems(sale) {
  offer("items", `Every item${sale ? " of this sale" : ""}, in a form that stockade import reads.`, () => ({ sale }));
}

/**
 * A file is saved only once it is whole. Closing the dialog stops the download.
 * @param {"orders" | "items"} subject @param {string} about @param {() => Query} filter
 */
function offer(subject, about, filter) {
  openForm({
    title: `Export ${subject}`,
    about,
    verb: "Download CSV",
    async submit(_, { closed }) {
      const { name, rows } = await download(`/v1/exports/${subject}${queryString(filter())}`, closed);
      save(name, new Blob([BYTE_ORDER_MARK, rows], { type: "text/csv" }));
      return `Saved ${name}.`;
    },
  });
}

/** @param {string} url @param {AbortSignal} signal */
async function download(url, signal) {
  /** @param {unknown} cause @returns {never} */
  const brokeOff = (cause) => {
    signal.throwIfAborted();
    throw new Error("Nothing was saved, because the download broke off. Try again.", { cause });
  };
  const headers = { Authorization: `Bearer ${session.token()}` };
  const response = await fetch(url, { headers, signal, cache: "no-store" }).catch(brokeOff);
  const name = response.headers.get("Content-Disposition")?.split("filename*=UTF-8''")[1];
  if (!response.ok || !name) {
    const { code, detail = "Something other than Stockade answered." } = await response.json().catch(() => ({}));
    throw new ApiError(response.status, { code, detail: `Nothing was saved. ${detail}` });
  }
  return { name: decodeURIComponent(name), rows: await response.blob().catch(brokeOff) };
}

/** @param {string} name @param {Blob} file */
function save(name, file) {
  const address = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
  // The browser reads the file some time after the click.
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
