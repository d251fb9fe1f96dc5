// A line chart of the last few minutes.

import { h, svg } from "../lib/dom.js";
import { WINDOW_MS } from "../lib/traffic.js";
/** @import { Interval } from "../lib/traffic.js" */

/** @typedef {{ name: string, color: string, value: (interval: Interval) => number | null }} Series */

const MINUTE_MS = 60_000;

/**
 * @param {string} title @param {Interval[]} intervals @param {number} now @param {Series[]} series
 * @param {(value: number) => string} show @param {string} otherwise The legend when there is no series.
 */
export function chart(title, intervals, now, series, show, otherwise) {
  const minutes = Math.min(WINDOW_MS / MINUTE_MS, Math.ceil((now - (intervals[0]?.from ?? now)) / MINUTE_MS) || 1);
  const top = roundUp(Math.max(0, ...series.flatMap(({ value }) => intervals.map((each) => value(each) ?? 0))));
  const x = (/** @type {number} */ time) => (100 - (100 * (now - time)) / (minutes * MINUTE_MS)).toFixed(2);
  const y = (/** @type {number} */ value) => (99 - (98 * value) / top).toFixed(2);

  /** Each value is an average over its interval, so it is drawn level across it. @param {Series} line */
  const draw = ({ color, value }) => {
    const runs = unbroken(intervals, value);
    const steps = runs.map((run) => run.map((at) => `${x(at.from)},${y(at.value)} ${x(at.to)},${y(at.value)}`).join(" "));
    const areas = runs.map((run, n) => `M${x(run[0]?.from ?? now)},99 ${steps[n]} V99Z`);
    return svg("g", { class: color },
      svg("path", { class: "area", d: areas.join("") }),
      svg("path", { class: "line", d: steps.map((points) => `M${points}`).join("") }));
  };
  /** @param {Series} line */
  const legend = ({ name, color, value }) => {
    const last = intervals.at(-1);
    const latest = last ? value(last) : null;
    return h("li", { class: `key ${color}` }, name, " ", h("b", {}, latest === null ? "—" : show(latest)));
  };

  const plot = { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" };
  return h("figure", { class: "chart", "data-key": title },
    h("figcaption", {}, title),
    h("div", { class: "plot" },
      h("div", { class: "scale" }, [top, top / 2, 0].map((value) => h("span", {}, show(value)))),
      svg("svg", plot, svg("path", { class: "grid", d: "M0,1H100M0,50H100M0,99H100" }), series.map(draw)),
      h("div", { class: "span" }, h("span", {}, `${minutes} min ago`), h("span", {}, "now"))),
    h("ul", { class: "legend" }, series.length > 0 ? series.map(legend) : h("li", {}, otherwise)));
}

/** Splits at the intervals that have no value. @param {Interval[]} intervals @param {Series["value"]} valueOf */
function unbroken(intervals, valueOf) {
  /** @type {{ from: number, to: number, value: number }[][]} */
  const runs = [[]];
  for (const interval of intervals) {
    const value = valueOf(interval);
    if (value === null) runs.push([]);
    else runs.at(-1)?.push({ from: interval.from, to: interval.to, value });
  }
  return runs.filter((run) => run.length > 0);
}

/** The next number whose half is round too. @param {number} value */
function roundUp(value) {
  if (value <= 0) return 1;
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}
