// Countdowns, by the database's clock.

import { now } from "../lib/clock.js";
import { h, update } from "../lib/dom.js";
import { timeLeft, utcTime, zonedTime } from "../lib/format.js";
/** @import { Sale } from "../lib/types.js" */

/** @param {string} instant */
export function countdown(instant) {
  return h("span", { role: "timer", "data-until": instant }, timeLeft(Date.parse(instant) - now()));
}

export function tickCountdowns() {
  for (const timer of document.querySelectorAll("[data-until]")) {
    update(timer, timeLeft(Date.parse(timer.getAttribute("data-until") ?? "") - now()));
  }
}

/** @param {string} instant */
export function inBothZones(instant) {
  return h("time", { class: "zones", datetime: instant },
    h("span", {}, zonedTime(instant)), h("span", {}, utcTime(instant)));
}

/** The next thing to happen to a sale, or else the last. @param {Sale} sale */
export function saleClock({ starts_at, ends_at, state }) {
  /** @param {string} label @param {string} instant @param {boolean} ahead */
  const clock = (label, instant, ahead) =>
    h("div", { class: "clock" }, h("strong", {}, label, ahead && countdown(instant)), inBothZones(instant));
  if (Date.parse(starts_at) > now()) return clock("Starts in ", starts_at, true);
  if (!ends_at) return clock("Started", starts_at, false);
  return state === "ended" ? clock("Ended", ends_at, false) : clock("Ends in ", ends_at, true);
}
