// Which view each address shows, and the links to them.

import { h } from "./lib/dom.js";
import { cappedCount } from "./lib/format.js";
import { href } from "./lib/router.js";
import { auditView } from "./views/audit.js";
import { itemView } from "./views/item.js";
import { itemsView } from "./views/items.js";
import { orderView } from "./views/order.js";
import { ordersView } from "./views/orders.js";
import { overviewView } from "./views/overview.js";
import { refundsView } from "./views/refunds.js";
import { saleView } from "./views/sale.js";
import { salesView } from "./views/sales.js";
import { webhooksView } from "./views/webhooks.js";
/** @import { Alerts, Route, View } from "./lib/types.js" */

/** @type {{ path: string, label: string, list: View, one?: View, alert?: keyof Alerts }[]} */
const SECTIONS = [
  { path: "", label: "Overview", list: overviewView },
  { path: "sales", label: "Sales", list: salesView, one: saleView },
  { path: "items", label: "Items", list: itemsView, one: itemView },
  { path: "orders", label: "Orders", list: ordersView, one: orderView },
  { path: "refunds", label: "Refunds due", list: refundsView, alert: "refunds_due" },
  { path: "webhooks", label: "Webhooks", list: webhooksView, alert: "failed_webhooks" },
  { path: "audit", label: "Audit", list: auditView },
];

/** @param {Route} route */
export function viewOf(route) {
  const section = SECTIONS.find(({ path }) => path === route.section);
  return (route.id && section?.one) || section?.list || overviewView;
}

/** @param {Route} route @param {Alerts} alerts */
export function navigation(route, alerts) {
  return SECTIONS.map(({ path, label, alert }) =>
    h("a", { href: href(path), "aria-current": path === route.section && "page" },
      label,
      alert && alerts[alert] > 0 && h("span", { class: "count" }, cappedCount(alerts[alert]))));
}
