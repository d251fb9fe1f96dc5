// The shapes of the API's answers, as /openapi.json gives them, and of a view. Only types.

/** @typedef {{ amount: number, currency: string }} Money */
/** @typedef {{ available: number, held: number, sold: number }} Stock */
/** @typedef {{ sku: string, quantity: number }} Units */
/** @template T @typedef {{ data: T[], next: string | null }} Page */
/** @template T @typedef {{ data: T[], count: number }} Matches */

/**
 * @typedef {Stock & { sku: string, name: string | null, price: Money | null, total: number,
 *   per_buyer_limit: number | null, sale: string | null, starts_at: string | null,
 *   ends_at: string | null, short: number }} Item
 */

/** @typedef {"scheduled" | "open" | "paused" | "ended"} State */
/** @typedef {Stock & { on_offer: number, short: number }} LiveStock */
/** @typedef {Item & LiveStock & { state: State, availability: "available" | "all_held" | "sold_out" }} ListedItem */

/**
 * @typedef {LiveStock & { id: string, name: string | null, starts_at: string, ends_at: string | null,
 *   state: State, paused: boolean, items: number,
 *   per_buyer_limit: number | null, capacity: number | null, hold_seconds: number | null,
 *   public: boolean, admission: "open" | "queue", test: boolean }} Sale
 */

/**
 * @typedef {{ created_at: string, cause: string, available_change: number, held_change: number,
 *   sold_change: number, orders: number, order_ids: string[], reason: string | null,
 *   total_change: number, short_change: number, stocktake: boolean, set_unsold: number | null,
 *   as_of: string | null }} StockChange
 */

/** @typedef {{ type: string, at: string, expires_at?: string }} OrderEvent */
/** @typedef {Units & { refunded: number, unit_price: Money | null }} Line */

/**
 * @typedef {{ id: string, order_id: string, reference: string, amount: Money | null,
 *   created_at: string, reason: string | null, settled_at: string | null,
 *   settlement_reference: string | null }} Payment
 */

/**
 * @typedef {{ id: string, lines: Units[], restock: boolean, amount: Money | null,
 *   reference: string | null, created_at: string }} Refund
 */

/**
 * @typedef {{ id: string, buyer: string, sale: string | null, lines: Line[], total: Money | null,
 *   status: "held" | "confirmed" | "cancelled" | "expired" | "refunded", created_at: string,
 *   expires_at: string | null, confirmed_at: string | null, closed_at: string | null,
 *   payments: Payment[], refunds: Refund[], metadata: object | null, history?: OrderEvent[] }} Order
 */

/**
 * @typedef {{ id: number, endpoint: string, attempts: number, failed_at: string, error: string,
 *   retry_at: string | null,
 *   event: { type: string, data: { order_id?: string, sku?: string } } }} FailedWebhook
 */

/**
 * @typedef {{ kind: string, id: string, field: string, source: string, stored: number,
 *   recomputed: number }} Finding
 */

/** @typedef {{ refunds_due: number, failed_webhooks: number }} Alerts */
/** @typedef {{ endpoint: string, events: number, seconds: number }} WebhookLag */
/** @typedef {Record<string, number>} Counters */
/** @typedef {{ id: string, orders: Counters, latency: Counters }} Replica */

/**
 * A view has `totals`, `sales` and `items` only if its `query` asks for them.
 * @typedef {{ server_time: string, can_edit: boolean, alerts: Alerts, replica: Replica,
 *   webhook_lag: WebhookLag[],
 *   totals: LiveStock & { items: number }, sales: Matches<Sale>, items: Matches<ListedItem> }} Overview
 */

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */
/** @typedef {{ section: string, id: string, query: Record<string, string | undefined> }} Route */

/**
 * @typedef {object} View
 * @property {(route: Route) => Query} [query] What it needs the overview to include.
 * @property {(overview: Overview, route: Route) => Child | Promise<Child>} render Runs at every poll.
 */

/** @import { Child } from "./dom.js" */

export {};
