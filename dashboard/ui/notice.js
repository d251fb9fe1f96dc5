// Says what an action did.

import { byId } from "../lib/dom.js";
/** @import { Answer } from "../lib/changes.js" */

const NOTICE_MS = 8000;
let timer = 0;

/** @param {string} text @param {boolean} [failed] */
export function notify(text, failed = false) {
  const toast = byId("toast");
  toast.textContent = text;
  toast.classList.toggle("bad", failed);
  clearTimeout(timer);
  timer = window.setTimeout(() => toast.replaceChildren(), NOTICE_MS);
}

/** Adds what became of a lost answer, if there was one. @param {string} notice @param {Answer} [answer] */
export function withStory(notice, answer) {
  if (!answer?.repeated) return notice;
  return answer.replayed
    ? `${notice} The first answer was lost. It had been done, and was not done twice.`
    : `${notice} The first attempt got no answer, so it was sent again.`;
}
