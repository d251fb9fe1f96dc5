// Keeps a second click from landing on whatever the first one brought up.
//
// For a moment after a click on a button or a link, a small invisible cover lies over that spot
// (see `.just-clicked` in styles/layout.css). The rest of the page stays usable.

const MOMENT_MS = 700;
/** From the spot to the cover's edge. */
const REACH_PX = 32;

const page = document.documentElement;
let timer = 0;
/** @type {MouseEvent | null} The last click on a button or a link, unless a key has followed it. */
let first = null;

const uncover = () => page.classList.remove("just-clicked");

/** @param {MouseEvent} click */
function cover(click) {
  page.classList.add("just-clicked");
  page.style.setProperty("--click-x", `${click.clientX}px`);
  page.style.setProperty("--click-y", `${click.clientY}px`);
  page.style.setProperty("--click-reach", `${REACH_PX}px`);
  clearTimeout(timer);
  timer = window.setTimeout(uncover, MOMENT_MS);
}

/** By when it was made: a busy page may get to it only after the cover has gone. @param {Event} event */
const isSoonAfter = (event) => first !== null && event.timeStamp - first.timeStamp < MOMENT_MS;

/** A click with no count came from the keyboard. @param {MouseEvent} click */
const isByKey = (click) => click.detail === 0;

/** @param {MouseEvent} click */
function isSecond(click) {
  if (!first || isByKey(first) || isByKey(click) || !isSoonAfter(click)) return false;
  return Math.max(Math.abs(click.clientX - first.clientX), Math.abs(click.clientY - first.clientY)) < REACH_PX;
}

export function ignoreSecondClicks() {
  addEventListener("click", (click) => {
    if (isSecond(click)) {
      click.preventDefault();
      click.stopPropagation();
    } else if (click.target instanceof Element && click.target.closest(isByKey(click) ? "[type=button]" : "button, a")) {
      first = click;
      if (!isByKey(click)) cover(click);
    }
  }, { capture: true });

  // A second Enter would send the form that the first one opened.
  addEventListener("keydown", (press) => {
    if (press.key === "Enter" && (press.repeat || (first && isByKey(first) && isSoonAfter(press)))) return press.preventDefault();
    first = null;
    uncover();
  }, { capture: true });
}
