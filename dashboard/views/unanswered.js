// The warning, above every view, of changes that may or may not have been made.

import { stranded } from "../lib/changes.js";
import { h } from "../lib/dom.js";
import { clockTime } from "../lib/format.js";
import { followUp } from "../ui/dialog.js";
import { button } from "../ui/parts.js";

export function unansweredWarnings() {
  return stranded().map((change) =>
    h("p", { "data-key": change.id },
      h("span", {}, `“${change.title}” got no answer at ${clockTime(change.at)}. `, h("bdi", {}, change.subject)),
      button("Look into it", () => followUp(change), "small")));
}
