// Keeps the current view up to date, and says when it is not.

import { ApiError, get } from "./lib/api.js";
import { setClock } from "./lib/clock.js";
import { byId, explain, update } from "./lib/dom.js";
import { clockTime, plainly } from "./lib/format.js";
import { loadCurrencies } from "./lib/money.js";
import { EmptyPage, currentRoute, onRefresh, setQuery } from "./lib/router.js";
import { nextScrollPosition } from "./lib/scroll.js";
import { record } from "./lib/traffic.js";
import { navigation, viewOf } from "./sections.js";
import { tickCountdowns } from "./ui/countdown.js";
import { empty, heading } from "./ui/parts.js";
import { unansweredWarnings } from "./views/unanswered.js";
/** @import { Overview } from "./lib/types.js" */
/** @import { Child } from "./lib/dom.js" */

const POLL_MS = 2000;
const STALE_MS = 7000;

/** @type {(() => void) | null} Null while nobody is signed in. */
let onSignedOut = null;
/** Counts polls, so that a slow one cannot overwrite a later one. */
let latest = 0;
let timer = 0;
/** Whether the next content is another page's, rather than newer figures for this one. */
let arriving = true;
let freshAt = 0;
let failure = "";

/** @param {() => void} whenSignedOut */
export function startPolling(whenSignedOut) {
  onSignedOut = whenSignedOut;
  arrive();
}

export function stopPolling() {
  onSignedOut = null;
  latest += 1;
}

function arrive() {
  arriving = true;
  byId("view").ariaBusy = "true";
  void poll();
}

async function poll() {
  clearTimeout(timer);
  if (!onSignedOut) return;
  update(byId("unanswered"), unansweredWarnings());
  const turn = ++latest;
  try {
    const content = await load();
    if (turn !== latest) return;
    show(content);
    [freshAt, failure] = [Date.now(), ""];
  } catch (error) {
    if (turn !== latest) return;
    if (error instanceof EmptyPage) return setQuery({ ...currentRoute().query, after: null });
    if (error instanceof ApiError && [401, 403].includes(error.status)) return onSignedOut();
    failure = explain(error);
  }
  showFreshness();
  timer = window.setTimeout(poll, POLL_MS);
}

/** @returns {Promise<Child>} */
async function load() {
  const route = currentRoute();
  const view = viewOf(route);
  try {
    await loadCurrencies();
    /** @type {Overview} */
    const overview = await get("/v1/admin/overview", view.query?.(route));
    setClock(overview.server_time);
    record(overview.replica, Date.parse(overview.server_time));
    update(byId("nav"), navigation(currentRoute(), overview.alerts));
    update(byId("role"), overview.can_edit ? "Admin" : "View only");
    return await view.render(overview, route);
  } catch (error) {
    if (!(error instanceof ApiError && [404, 422].includes(error.status))) throw error;
    return [heading("Not found"), empty("Nothing is at this address", plainly(error))];
  }
}

/** @param {Child} content */
function show(content) {
  const main = byId("view");
  const position = arriving ? nextScrollPosition() : 0;
  if (arriving) main.replaceChildren();
  update(main, content);
  document.title = `${main.querySelector("h1")?.textContent} · Stockade`;
  if (arriving) {
    main.ariaBusy = null;
    main.focus({ preventScroll: true });
    scrollTo(0, position);
  }
  arriving = false;
}

function showFreshness() {
  const stale = failure !== "" || (freshAt > 0 && Date.now() - freshAt > STALE_MS);
  const age = freshAt ? `These figures are stale: last updated at ${clockTime(freshAt)}. ` : "";
  const cause = failure || "The server is slow to answer.";
  byId("app").classList.toggle("stale", stale);
  update(byId("freshness"), stale ? "Stale" : "Live");
  update(byId("stale"), stale && `${age}${cause} Still trying.`);
}

onRefresh(poll);
addEventListener("hashchange", arrive);
// Browsers slow the timers of a tab that is out of sight.
document.addEventListener("visibilitychange", () => document.hidden || poll());
setInterval(() => {
  tickCountdowns();
  if (onSignedOut && !document.hidden) showFreshness();
}, 250);
