// Creating, changing and restocking items.

import { ApiError, get, path } from "../lib/api.js";
import { now } from "../lib/clock.js";
import { clockTime, count } from "../lib/format.js";
import { loadForm, openForm } from "../ui/dialog.js";
import { choiceField, countField, moneyField, textField, timeField } from "../ui/fields.js";
/** @import { Item, Overview } from "../lib/types.js" */

const SALES_OFFERED = 100;

/** @param {Item} item */
const named = ({ sku, name }) => (name ? `${name} (${sku})` : sku);

/** @param {string | null | undefined} current @returns {Promise<[string, string][]>} */
async function saleChoices(current) {
  /** @type {Overview} */
  const { sales } = await get("/v1/admin/overview", { sale_limit: SALES_OFFERED });
  const names = new Map(sales.data.map(({ id, name }) => [id, name ? `${name} (${id})` : id]));
  if (current && !names.has(current)) names.set(current, current);
  return [["", "None: always on sale"], ...names];
}

/** @param {Partial<Item>} item */
async function settingsFields(item) {
  return [
    textField("name", "Name", item.name),
    moneyField("price", "Price", item.price),
    choiceField("sale", "Sale", item.sale, await saleChoices(item.sale), { half: true }),
    countField("per_buyer_limit", "Limit per buyer", item.per_buyer_limit, { half: true, hint: "Blank for none." }),
    timeField("starts_at", "Opens", item.starts_at, { hint: "Blank to open with its sale." }),
    timeField("ends_at", "Closes", item.ends_at, { hint: "Blank to close with its sale." }),
  ];
}

/** @param {string} [sale] */
export function createItem(sale) {
  return loadForm(async () => ({
    title: "New item",
    subject: sale ? `In the sale ${sale}` : "In the catalogue",
    url: "/v1/admin/items",
    fields: [
      textField("sku", "SKU", "", { required: true, half: true, hint: "It cannot be changed." }),
      countField("quantity", "Units in stock", null, { half: true }),
      ...(await settingsFields({ sale })),
    ],
    verb: "Create item",
    async submit(values, { send }) {
      const { body } = await send({ body: values, doneIf: "already_exists" });
      return body ? "Item created." : `An item ${values.sku} exists. Check that its settings are yours.`;
    },
  }));
}

/** @param {string} sku */
export function editItem(sku) {
  return loadForm(async () => {
    /** @type {Item} */
    const item = await get(path`/v1/items/${sku}`);
    return {
      title: "Edit item",
      subject: named(item),
      url: path`/v1/admin/items/${sku}`,
      fields: await settingsFields(item),
      verb: "Save",
      async submit({ starts_at, ends_at }, { changed, send }) {
        if (Object.keys(changed).length === 0) return "Nothing was changed.";
        // A move to another sale would otherwise clear the times that the form shows.
        await send({ method: "PATCH", body: changed.sale ? { ...changed, starts_at, ends_at } : changed });
        return "Item saved.";
      },
    };
  });
}

/** @param {Item} item */
function counts({ available, held, short }) {
  return `${count(available)} available and ${count(held)} held${short > 0 ? `, and is ${count(short)} short` : ""}`;
}

/** @param {Item} item */
export function restock(item) {
  const openedAt = new Date(now()).toISOString();
  /** @type {Record<string, { done: string, body: (units: number) => object }>} */
  const modes = {
    add: { done: "Restocked", body: (units) => ({ quantity: units }) },
    withdraw: { done: "Withdrawn", body: (units) => ({ quantity: -units }) },
    set: { done: "Stocktake recorded", body: (units) => ({ set_unsold: units, as_of: openedAt }) },
  };
  const stocktake = `A stocktake counts every unit not yet sold at ${clockTime(openedAt)}, held ones included. Sales since then are allowed for.`;
  openForm({
    title: "Restock",
    subject: named(item),
    url: path`/v1/admin/items/${item.sku}/restock`,
    about: `It has ${counts(item)}.`,
    fields: [
      { ...countField("quantity", "Units", null, { required: true, half: true }), alsoSentAs: ["set_unsold"] },
      choiceField("mode", "Change", "add", [["add", "Add them"], ["withdraw", "Withdraw them"], ["set", "Stocktake: set as unsold"]], { half: true, hint: stocktake }),
      textField("reason", "Reason", "", { hint: "Kept in the item's history." }),
    ],
    verb: "Change stock",
    async submit({ mode, quantity, reason }, { send }) {
      if (quantity === 0 && mode !== "set") throw new ApiError(422, { field: "quantity", detail: "quantity: must be at least 1" });
      try {
        const { body } = await send({ keyed: true, body: { ...modes[mode]?.body(quantity), reason } });
        return `${modes[mode]?.done}. It has ${counts(body)}.`;
      } catch (error) {
        if (!(error instanceof ApiError && error.code === "stale_count")) throw error;
        throw new Error("A later count has been recorded since you opened this form, so yours was not. Close it and look at the stock.", { cause: error });
      }
    },
  });
}
