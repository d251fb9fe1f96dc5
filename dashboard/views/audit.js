// The audit. It reads every order, so it runs when asked and never with the polls.

import { PATIENT_MS, get } from "../lib/api.js";
import { explain, h } from "../lib/dom.js";
import { count, localTime, plural, words } from "../lib/format.js";
import { href, refresh } from "../lib/router.js";
import { button, card, empty, heading, link } from "../ui/parts.js";
import { table } from "../ui/table.js";
/** @import { Finding, View } from "../lib/types.js" */

/** @type {"running" | { at: number, findings: Finding[] } | { failure: string } | null} */
let last = null;

/** Its findings may name buyers. */
export function forgetAudit() {
  last = null;
}

async function run() {
  if (last === "running") return;
  last = "running";
  refresh();
  try {
    const { findings } = await get("/v1/admin/audit", {}, PATIENT_MS);
    last = { at: Date.now(), findings };
  } catch (error) {
    last = { failure: explain(error) };
  }
  refresh();
}

/** @type {View} */
export const auditView = {
  render: () => [
    heading("Audit", "Recomputes every count from the orders and from the journal. Safe during a sale.",
      button("Run audit", run, "primary")),
    h("div", { role: "status" }, result()),
  ],
};

function result() {
  if (!last) return card("Result", empty("Not run yet"));
  if (last === "running") return card("Result", empty("Checking every order…"));
  if ("failure" in last) return card("Result", empty("The audit did not finish", last.failure));
  const when = h("small", {}, `Checked ${localTime(last.at)}`);
  if (last.findings.length === 0) {
    return card("Result", h("div", { class: "good" }, empty("Every count agrees", "No unit is oversold or unaccounted for.")), when);
  }
  return card(`${plural(last.findings.length, "disagreement")} found`, table(last.findings, () => "", [
    ["Subject", ({ kind, id }) => [subjectLink(kind, id), h("small", {}, words(kind))]],
    ["What is wrong", explanation, "wide"],
    ["Stored", ({ stored }) => count(stored), "number"],
    ["Recomputed", ({ recomputed }) => count(recomputed), "number"],
  ]), when);
}

/** Buyers and payments have no page, so they lead to their orders. @param {string} kind @param {string} id */
function subjectLink(kind, id) {
  if (kind !== "buyer" && kind !== "payment") return link(`${kind}s`, id);
  return h("a", { href: href("orders", "", { find: id }), dir: "auto" }, id);
}

/** @param {Finding} finding */
function explanation({ kind, field, source }) {
  if (kind === "payment") return "Its order is missing, or was never sold although this payment bought it.";
  if (field === "deadlines") return "This hold is not scheduled to expire.";
  return `Its count of ${field.startsWith("units") ? field : `${field} units`} differs from the sum of the ${source}.`;
}
