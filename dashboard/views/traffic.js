// The charts of one replica's orders, refusals and latency.

import { now } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { latency, roughly, words } from "../lib/format.js";
import { refresh } from "../lib/router.js";
import { chooseReplica, percentile, rate, traffic } from "../lib/traffic.js";
import { chart } from "../ui/chart.js";
import { card } from "../ui/parts.js";
/** @import { Interval } from "../lib/traffic.js" */
/** @import { Series } from "../ui/chart.js" */

const REFUSAL_COLORS = 6;

export function trafficCard() {
  const { shown, seen, intervals } = traffic();
  /** @type {Series[]} */
  const accepted = [{ name: "Accepted", color: "accent", value: (interval) => rate(interval, "ok") }];
  /** @type {Series[]} */
  const percentiles = [
    { name: "Median", color: "accent", value: (interval) => percentile(interval, 0.5) },
    { name: "99th percentile", color: "series-1", value: (interval) => percentile(interval, 0.99) },
  ];
  /** @param {string} id */
  const choice = (id) => {
    const onclick = () => {
      chooseReplica(id, now());
      refresh();
    };
    return h("button", { class: "small id", "data-key": id, "aria-pressed": String(id === shown), onclick }, id);
  };
  return card("Traffic", [
    h("p", { class: "about" }, `One replica (${shown}), all sales, since this page was opened.`),
    h("div", { class: "charts" },
      chart("Orders per second", intervals, now(), accepted, roughly, ""),
      chart("Refusals per second", intervals, now(), refusals(intervals), roughly, "No refusals"),
      chart("Latency of all requests", intervals, now(), percentiles, latency, "")),
  ], seen.length > 1 && [h("small", {}, "Replica"), seen.map(choice)]);
}

/** A series for each reason, in the order that they first occurred. @param {Interval[]} intervals @returns {Series[]} */
function refusals(intervals) {
  const codes = intervals.flatMap(({ orders }) => Object.keys(orders).filter((code) => code !== "ok" && orders[code]));
  return [...new Set(codes)].map((code, place) => ({
    name: words(code),
    color: `series-${place % REFUSAL_COLORS}`,
    value: (interval) => rate(interval, code),
  }));
}
