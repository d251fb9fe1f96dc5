// Turns replicas' counters into rates. Counters are only ever compared within one run of one
// replica, so a load balancer or a restart cannot make a spike.

/** @import { Counters, Replica } from "./types.js" */

/**
 * What one replica did between two polls.
 * @typedef {{ from: number, to: number, orders: Counters, latency: Counters }} Interval
 */

export const WINDOW_MS = 300_000;
/** A replica that has not answered for this long is no longer the one to show. */
const QUIET_MS = 15_000;
/** Polls that follow a click come too close together to give a steady rate. */
const SHORTEST_MS = 1000;

/** @type {Map<string, { at: number, counters: Replica, intervals: Interval[] }>} */
const replicas = new Map();
let shown = "";
let chosenAt = 0;

/** @param {Replica} counters @param {number} at */
export function record(counters, at) {
  const last = replicas.get(counters.id);
  if (last && at - last.at < SHORTEST_MS) return;
  const intervals = last?.intervals.filter(({ to }) => at - to < WINDOW_MS) ?? [];
  if (last && at - last.at < WINDOW_MS) {
    const orders = growth(last.counters.orders, counters.orders);
    intervals.push({ from: last.at, to: at, orders, latency: growth(last.counters.latency, counters.latency) });
  }
  replicas.set(counters.id, { at, counters, intervals });
  for (const [id, replica] of replicas) if (at - replica.at > WINDOW_MS) replicas.delete(id);
  if (at - Math.max(replicas.get(shown)?.at ?? 0, chosenAt) > QUIET_MS) shown = counters.id;
}

/** @param {string} id @param {number} at */
export function chooseReplica(id, at) {
  [shown, chosenAt] = [id, at];
}

export function traffic() {
  return { shown, seen: [...replicas.keys()], intervals: replicas.get(shown)?.intervals ?? [] };
}

/** @param {Counters} before @param {Counters} after @returns {Counters} */
function growth(before, after) {
  return Object.fromEntries(Object.entries(after).map(([name, n]) => [name, n - (before[name] ?? 0)]));
}

/** @param {Interval} interval @param {string} code */
export function rate({ from, to, orders }, code) {
  return ((orders[code] ?? 0) * 1000) / (to - from);
}

/**
 * The seconds within which this share of requests was answered, interpolated within its bucket.
 * Null if there were none.
 * @param {Interval} interval @param {number} share
 */
export function percentile({ latency }, share) {
  const { "+Inf": all = 0, ...bounded } = latency;
  if (all === 0) return null;
  const buckets = Object.entries(bounded).map(([bound, within]) => ({ bound: Number(bound), within }));
  let below = { bound: 0, within: 0 };
  for (const bucket of buckets.sort((a, b) => a.bound - b.bound)) {
    if (bucket.within >= all * share) {
      const part = (all * share - below.within) / (bucket.within - below.within);
      return below.bound + (bucket.bound - below.bound) * part;
    }
    below = bucket;
  }
  return below.bound;
}
