// Signing in and out, and the frame around the views.

import { ApiError, get, session } from "./lib/api.js";
import { byId, explain } from "./lib/dom.js";
import { loadCurrencies } from "./lib/money.js";
import { startPolling, stopPolling } from "./poll.js";
import { ignoreSecondClicks } from "./ui/clicks.js";
import { closeForms } from "./ui/dialog.js";
import { forgetAudit } from "./views/audit.js";

const tokenInput = /** @type {HTMLInputElement} */ (byId("token"));

/** @param {string} reason */
function showSignIn(reason) {
  stopPolling();
  session.forget();
  closeForms();
  forgetAudit();
  for (const id of ["view", "unanswered", "toast"]) byId(id).replaceChildren();
  byId("app").hidden = true;
  byId("sign-in").hidden = false;
  byId("sign-in-error").textContent = reason;
  document.title = "Sign in · Stockade";
  tokenInput.focus();
}

function showApp() {
  tokenInput.value = "";
  byId("sign-in").hidden = true;
  byId("app").hidden = false;
  startPolling(() => showSignIn("That token is no longer accepted."));
}

/** @param {unknown} error */
function explainRefusal(error) {
  if (error instanceof ApiError && error.status === 401) return "That token is not known here.";
  if (error instanceof ApiError && error.status === 403) return "Use an admin or a viewer token.";
  return explain(error);
}

byId("sign-in").onsubmit = async (event) => {
  event.preventDefault();
  try {
    session.keep(tokenInput.value.trim());
    await Promise.all([get("/v1/admin/overview"), loadCurrencies()]);
    showApp();
  } catch (error) {
    showSignIn(explainRefusal(error));
  }
};
byId("sign-out").onclick = () => {
  // The address and the unanswered changes may name a buyer.
  sessionStorage.clear();
  history.replaceState(null, "", location.pathname);
  showSignIn("");
};
byId("skip").onclick = () => byId("view").focus();

addEventListener("keydown", (event) => {
  const typing = event.target instanceof Element && event.target.closest("input, select, dialog");
  const search = document.querySelector("main input[type=search]");
  if (event.key === "/" && !typing && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
});

ignoreSecondClicks();
if (session.token()) showApp();
else showSignIn("");
