// The small pieces that views are made of.

import { h, svg } from "../lib/dom.js";
import { count, localTime, shortId, utcTime, words } from "../lib/format.js";
import { href } from "../lib/router.js";
/** @import { Child } from "../lib/dom.js" */
/** @import { LiveStock, Stock } from "../lib/types.js" */

/** @type {Record<string, string>} */
const TONES = {
  open: "good", confirmed: "good", scheduled: "info", refunded: "info", queue: "info",
  paused: "warn", held: "warn", all_held: "warn", retrying: "warn", at_capacity: "warn",
  sold_out: "bad", short: "bad", dead_letter: "bad",
};

/** @param {string} title @param {Child} [about] @param {Child} [actions] */
export function heading(title, about, actions) {
  return h("header", { class: "heading" },
    h("div", {}, h("h1", {}, title), about && h("p", { class: "about" }, about)),
    h("div", { class: "actions" }, actions));
}

/** @param {string} title @param {Child} content @param {Child} [aside] */
export function card(title, content, aside) {
  return h("section", { class: "card", "data-key": title },
    h("header", {}, h("h2", {}, title), aside && h("div", { class: "actions" }, aside)),
    content);
}

/**
 * It shows as busy, and takes no click, until its action has ended. The key keeps a poll from
 * turning it into another button between a press and its release.
 * @param {string} label @param {() => unknown} action @param {string} [style]
 */
export function button(label, action, style) {
  /** @param {{ currentTarget: HTMLElement }} event */
  const onclick = async ({ currentTarget: pressed }) => {
    if (pressed.ariaBusy) return;
    pressed.ariaBusy = "true";
    try {
      await action();
    } finally {
      pressed.ariaBusy = null;
    }
  };
  return h("button", { type: "button", class: style, "data-key": label, onclick }, label);
}

/** @param {string} section @param {string} id @param {string | null} [label] */
export function link(section, id, label) {
  return h("a", { href: href(section, id), dir: "auto" }, label || id);
}

/** @param {string} id */
export function orderLink(id) {
  return h("a", { class: "id", href: href("orders", id), title: id }, shortId(id));
}

/** @param {string} state */
export function badge(state) {
  return h("span", { class: `badge ${TONES[state] ?? ""}` }, words(state));
}

/** Local time, with UTC on hover. @param {string} instant */
export function time(instant) {
  return h("time", { datetime: instant, title: utcTime(instant) }, localTime(instant));
}

/** @param {string} title @param {Child} [advice] */
export function empty(title, advice) {
  return h("div", { class: "empty" }, h("strong", {}, title), advice && h("p", {}, advice));
}

/** @param {[string, Child][]} entries Those with nothing to say are left out. */
export function facts(entries) {
  const given = entries.filter(([, value]) => value);
  return h("dl", { class: "facts" }, given.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

/** @param {string} name @param {string} value @param {Child} note */
export function figure(name, value, note) {
  return h("div", { class: "figure", "data-key": name },
    h("span", { class: `key ${name.toLowerCase()}` }, name), h("strong", {}, value), h("small", {}, note));
}

/** Says so if some available units cannot be ordered. @param {LiveStock} stock */
export function offerNote({ available, on_offer }) {
  return on_offer < available && `${on_offer > 0 ? count(on_offer) : "none"} on sale now`;
}

/** @param {LiveStock} stock @param {Child} [more] */
export function stockFigures(stock, more) {
  const { available, held, sold, short } = stock;
  return h("div", { class: "figures" },
    figure("Available", count(available), offerNote(stock) || "units to sell"),
    figure("Held", count(held), "awaiting payment"),
    figure("Sold", count(sold), `of ${count(available + held + sold)}`),
    short > 0 && figure("Short", count(short), "promised, but not in stock"),
    more);
}

/** It repeats the numbers beside it, so screen readers skip it. @param {Stock} stock */
export function stockBar({ available, held, sold }) {
  const all = available + held + sold || 1;
  /** @param {string} name @param {number} units */
  const upTo = (name, units) => svg("rect", { class: name, width: `${(100 * units) / all}%`, height: "100%" });
  return svg("svg", { class: "bar", "aria-hidden": "true" },
    upTo("available", available + held + sold), upTo("held", held + sold), upTo("sold", sold));
}
