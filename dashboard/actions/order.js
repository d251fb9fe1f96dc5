// What an operator does for a customer.

import { path, postOnce, send } from "../lib/api.js";
import { count, localTime } from "../lib/format.js";
import { showMoney } from "../lib/money.js";
import { openForm } from "../ui/dialog.js";
import { checkField, countField, textField } from "../ui/fields.js";
/** @import { Order, Payment } from "../lib/types.js" */

/** @param {Order} order */
export function cancelOrder({ id }) {
  openForm({
    title: "Cancel this hold?",
    about: "Its units go back on sale at once. A payment that still arrives will be due for refund.",
    verb: "Cancel hold",
    dangerous: true,
    async submit() {
      await send("POST", path`/v1/orders/${id}/cancel`, {});
      return "The units are back on sale.";
    },
  });
}

/** @param {Order} order */
export function extendHold({ id }) {
  openForm({
    title: "Extend hold",
    fields: [countField("hold_seconds", "Seconds from now", 900, { required: true, hint: "A hold is never shortened." })],
    verb: "Extend",
    async submit(values) {
      const { expires_at } = await send("POST", path`/v1/orders/${id}/extend`, values);
      return `Held until ${localTime(expires_at)}.`;
    },
  });
}

/** @param {Order} order */
export function confirmOrder({ id }) {
  openForm({
    title: "Record payment",
    about: "For a payment that your provider has taken and your shop did not report.",
    fields: [textField("payment_reference", "Payment reference", "", { required: true })],
    verb: "Confirm order",
    async submit(values) {
      await send("POST", path`/v1/orders/${id}/confirm`, values);
      return "Order confirmed.";
    },
  });
}

/** @param {Order} order */
export function refundOrder(order) {
  const open = order.lines.filter((line) => line.refunded < line.quantity);
  openForm({
    title: "Refund",
    about: "This records the refund. Pay the buyer back through your payment provider as well.",
    fields: [
      ...open.map(({ sku, quantity, refunded }, place) =>
        countField(`line${place}`, `Units of ${sku}`, quantity - refunded, { hint: `Up to ${count(quantity - refunded)}.` })),
      textField("reference", "Refund reference", "", { hint: "Your payment provider's id for it, if you have one." }),
      checkField("restock", "Put the units back on sale", false, "Leave this off if they have shipped or are damaged."),
    ],
    verb: "Record refund",
    dangerous: true,
    async submit({ restock, reference, ...units }) {
      const lines = open.map(({ sku }, place) => ({ sku, quantity: units[`line${place}`] })).filter((line) => line.quantity);
      if (lines.length === 0) throw new Error("Give at least one unit to refund.");
      const { replayed } = await postOnce(path`/v1/orders/${order.id}/refunds`, { lines, restock, reference });
      return replayed ? "Your earlier attempt had gone through, so nothing more was refunded." : "Refund recorded.";
    },
  });
}

/** @param {Payment} payment */
export function settleRefund({ id, reference, amount }) {
  openForm({
    title: "Mark as paid back",
    about: `Payment ${reference}${amount ? `, of ${showMoney(amount)},` : ""} will leave this list. Stockade moves no money.`,
    fields: [textField("reference", "Refund reference", "", { hint: "Your payment provider's id for it, if you have one." })],
    verb: "Mark paid back",
    async submit(values) {
      await send("POST", path`/v1/refunds-due/${id}/settle`, values);
      return "Marked as paid back.";
    },
  });
}
