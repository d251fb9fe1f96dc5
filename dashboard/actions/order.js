// What an operator does for a customer.

import { path } from "../lib/api.js";
import { now } from "../lib/clock.js";
import { count, localTime, shortId } from "../lib/format.js";
import { showMoney } from "../lib/money.js";
import { openForm } from "../ui/dialog.js";
import { checkField, countField, textField } from "../ui/fields.js";
/** @import { Order, Payment } from "../lib/types.js" */

const REFERENCE_HINT = "Your payment provider's id for it, if you have one.";
/** How far this page's idea of the server's time may be out. */
const CLOCK_ERROR_MS = 1000;

/** @param {Order} order @param {string} action */
function target({ id, buyer }, action) {
  return { subject: `Order ${shortId(id)} of ${buyer}`, url: path`/v1/orders/${id}/${action}` };
}

/** @param {Order} order */
export function cancelOrder(order) {
  openForm({
    title: "Cancel hold",
    ...target(order, "cancel"),
    about: "Its units go back on sale at once. A payment that still arrives will be due for refund.",
    verb: "Cancel hold",
    dangerous: true,
    async submit(_, { send }) {
      const { body } = await send({ body: {} });
      return body.status === "expired" ? "The hold had already expired." : "Hold cancelled. Its units are back in stock.";
    },
  });
}

/** @param {Order} order */
export function extendHold(order) {
  openForm({
    title: "Extend hold",
    ...target(order, "extend"),
    fields: [countField("hold_seconds", "Seconds from now", 900, { required: true, hint: "A hold is never shortened." })],
    verb: "Extend",
    async submit(values, { send }) {
      const asked = now() + values.hold_seconds * 1000;
      const { expires_at } = (await send({ body: values })).body;
      const until = `Held until ${localTime(expires_at)}`;
      if (Date.parse(expires_at) < asked - CLOCK_ERROR_MS) return `${until}, which is less than you asked: no hold may last longer.`;
      return expires_at === order.expires_at ? `${until}, as before: a hold is never shortened.` : `${until}.`;
    },
  });
}

/** @param {Order} order */
export function confirmOrder(order) {
  openForm({
    title: "Record payment",
    ...target(order, "confirm"),
    about: "For a payment that your provider has taken and your shop did not report.",
    fields: [textField("payment_reference", "Payment reference", "", { required: true })],
    verb: "Confirm order",
    async submit(values, { send }) {
      const { replayed, repeated } = await send({ body: values });
      return replayed && !repeated ? "That payment had already been recorded." : "Order confirmed.";
    },
  });
}

/** @param {Order} order */
export function refundOrder(order) {
  const open = order.lines.filter((line) => line.refunded < line.quantity);
  openForm({
    title: "Refund",
    ...target(order, "refunds"),
    about: "This records the refund. Pay the buyer back through your payment provider as well.",
    fields: [
      ...open.map(({ sku, quantity, refunded }, place) =>
        countField(`line${place}`, `Units of ${sku}`, quantity - refunded, { hint: `Up to ${count(quantity - refunded)}.` })),
      textField("reference", "Refund reference", "", { hint: REFERENCE_HINT }),
      checkField("restock", "Put the units back on sale", false, "Leave this off if they have shipped or are damaged."),
    ],
    verb: "Record refund",
    dangerous: true,
    async submit({ restock, reference, ...units }, { send }) {
      const lines = open.map(({ sku }, place) => ({ sku, quantity: units[`line${place}`] })).filter((line) => line.quantity);
      if (lines.length === 0) throw new Error("Give at least one unit to refund.");
      await send({ keyed: true, body: { lines, restock, reference } });
      return "Refund recorded.";
    },
  });
}

/** @param {Payment} payment */
export function settleRefund({ id, reference, amount }) {
  openForm({
    title: "Mark as paid back",
    subject: `Payment ${reference}${amount ? `, of ${showMoney(amount)}` : ""}`,
    url: path`/v1/refunds-due/${id}/settle`,
    about: "It will leave this list. Stockade moves no money.",
    fields: [textField("reference", "Refund reference", "", { hint: REFERENCE_HINT })],
    verb: "Mark paid back",
    async submit(values, { send }) {
      const { body, replayed, repeated } = await send({ body: values });
      const first = body.settlement_reference;
      if (!replayed || (repeated && first === values.reference)) return "Marked as paid back.";
      const theirs = first && first !== values.reference ? `, with the reference ${first}` : "";
      throw new Error(`It was already marked as paid back, on ${localTime(body.settled_at)}${theirs}. Check that the buyer is not paid twice.`);
    },
  });
}
