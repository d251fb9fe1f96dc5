// Orders and items as CSV, cell for cell as `stockade export` writes them.

import { majorUnits } from "./money.js";
/** @import { Item, Money, Order } from "./types.js" */

/** @typedef {string | number | null | undefined} Cell */

export const ORDER_HEADER =
  "order_id,created_at,status,buyer,sale,sku,quantity,refunded,unit_price,line_total," +
  "refunded_total,currency,confirmed_at,payment_reference,metadata\n";
export const ITEM_HEADER =
  "sku,name,quantity,price,currency,per_buyer_limit,sale,starts_at,ends_at,held,sold,total\n";

/** Text that a spreadsheet would run, or that an import would tidy, skip or refuse. */
const RISKY = [
  /^[=+\-@＝＋－＠]/,
  /^\p{White_Space}|\p{White_Space}$/u,
  /^\d([.,]\d*)?e\+\d+$/i,
  /^#(N\/A|REF!|VALUE!|NAME\?|DIV\/0!|NUM!|NULL!)$/,
  /^(totals?|grand total|sum|summe|gesamt|合计|总计|合計):*$/i,
];

/** @param {string} text */
function isRisky(text) {
  return RISKY.some((pattern) => pattern.test(text)) || text !== text.normalize();
}

/** An apostrophe makes a cell plain text. `stockade import` takes it off again. @param {string | null | undefined} text */
function guard(text) {
  if (!text) return "";
  const core = text.replace(/^'+/, "");
  const looksGuarded = core !== text && (/^\d+$/.test(core) || isRisky(core));
  return isRisky(text) || looksGuarded ? `'${text}` : text;
}

/** @param {Cell[]} cells */
function row(cells) {
  const quote = (/** @type {string} */ text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  return `${cells.map((cell) => quote(String(cell ?? ""))).join(",")}\n`;
}

/** @param {Money | null} price @param {number} units */
function cost(price, units) {
  return price && majorUnits({ ...price, amount: price.amount * units });
}

/** A row for each line. @param {Order} order */
export function orderRows(order) {
  const payment = order.payments.find(({ reason }) => !reason);
  const rows = order.lines.map(({ sku, quantity, refunded, unit_price: price }) => row([
    order.id, order.created_at, order.status, guard(order.buyer), guard(order.sale), guard(sku),
    quantity, refunded, cost(price, 1), cost(price, quantity), cost(price, refunded), price?.currency,
    order.confirmed_at, guard(payment?.reference), guard(order.metadata && JSON.stringify(order.metadata)),
  ]));
  return rows.join("");
}

/** @param {Item} item */
export function itemRow(item) {
  // Three decimals alone could be taken for thousands.
  const price = cost(item.price, 1)?.replace(/\.\d{3}$/, (decimals) => `${decimals}0`);
  return row([
    guard(item.sku), guard(item.name), item.available, price, item.price?.currency, item.per_buyer_limit,
    guard(item.sale), item.starts_at, item.ends_at, item.held, item.sold, item.total,
  ]);
}
