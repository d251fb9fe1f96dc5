// Creating, changing and restocking items.

import { ApiError, get, path, postOnce, send } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { act, openForm } from "../ui/dialog.js";
import { choiceField, countField, moneyField, textField, timeField } from "../ui/fields.js";
/** @import { Item, Overview } from "../lib/types.js" */

const SALES_OFFERED = 100;

/** @param {string | null | undefined} current @returns {Promise<[string, string][]>} */
async function saleChoices(current) {
  /** @type {Overview} */
  const { sales } = await get("/v1/admin/overview", { sale_limit: SALES_OFFERED });
  const names = new Map(sales.data.map(({ id, name }) => [id, name ? `${name} (${id})` : id]));
  if (current && !names.has(current)) names.set(current, current);
  return [["", "None: always on sale"], ...names];
}

/** @param {Item} [item] Without one, creates an item. @param {string | null} [sale] */
export function editItem(item, sale = item?.sale) {
  return act(async () => openForm({
    title: item ? "Edit item" : "New item",
    about: item?.sku,
    fields: [
      !item && textField("sku", "SKU", "", { required: true, half: true, hint: "It cannot be changed." }),
      !item && countField("quantity", "Units in stock", null, { half: true }),
      textField("name", "Name", item?.name),
      moneyField("price", "Price", item?.price),
      choiceField("sale", "Sale", sale, await saleChoices(sale), { half: true }),
      countField("per_buyer_limit", "Limit per buyer", item?.per_buyer_limit, { half: true, hint: "Blank for none." }),
      timeField("starts_at", "Opens", item?.starts_at, { hint: "Blank to open with its sale." }),
      timeField("ends_at", "Closes", item?.ends_at, { hint: "Blank to close with its sale." }),
    ],
    verb: item ? "Save" : "Create item",
    async submit(values, { changed }) {
      if (!item) {
        await send("POST", "/v1/admin/items", values);
        return "Item created.";
      }
      // A move to another sale would otherwise clear the times that the form shows.
      const times = changed.sale ? { starts_at: values.starts_at, ends_at: values.ends_at } : {};
      await send("PATCH", path`/v1/admin/items/${item.sku}`, { ...changed, ...times });
      return "Item saved.";
    },
  }));
}

/** @param {Item} item */
export function restock(item) {
  let seen = item;
  const summary = () => [h("bdi", {}, seen.sku), ` has ${count(seen.available)} available and ${count(seen.held)} held.`];
  const about = h("span", {}, summary());
  /** @param {string} mode @param {number} quantity */
  const adjustment = (mode, quantity) =>
    mode === "set"
      ? { set_available: quantity, expected_available: seen.available, expected_total: seen.total }
      : { quantity: mode === "add" ? quantity : -quantity };

  openForm({
    title: "Restock",
    about,
    fields: [
      countField("quantity", "Units", null, { required: true, half: true }),
      choiceField("mode", "Change", "add", [["add", "Add them"], ["withdraw", "Withdraw them"], ["set", "Set as available"]], { half: true }),
      textField("reason", "Reason", "", { hint: "Kept in the item's history." }),
    ],
    verb: "Restock",
    async submit({ mode, quantity, reason }) {
      try {
        const url = path`/v1/admin/items/${item.sku}/restock`;
        const { body, replayed } = await postOnce(url, { ...adjustment(mode, quantity), reason });
        const outcome = replayed ? "Your earlier attempt had gone through, so nothing more was done" : "Restocked";
        return `${outcome}. ${count(body.available)} available.`;
      } catch (error) {
        if (!(error instanceof ApiError && error.code === "stale_count")) throw error;
        seen = await get(path`/v1/items/${item.sku}`);
        update(about, summary());
        throw new Error("The stock has moved, so nothing was set. Check your number against the counts above.", { cause: error });
      }
    },
  });
}
