// Changes that take one click and no form.

import { deliver, newChange } from "../lib/changes.js";
import { explain } from "../lib/dom.js";
import { refresh } from "../lib/router.js";
import { notify, withStory } from "./notice.js";
/** @import { Answer, Request, Target } from "../lib/changes.js" */

/** @param {Target} target @param {Request} request @param {(answer: Answer) => string} describe */
export async function act(target, request, describe) {
  try {
    const answer = await deliver(newChange(target, request));
    notify(withStory(describe(answer), answer));
  } catch (error) {
    notify(`${target.title}, ${target.subject}: ${explain(error)}`, true);
  }
  refresh();
}
