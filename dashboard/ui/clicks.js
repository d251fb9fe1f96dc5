// Keeps a second click from landing on whatever the first one brought up.
//
// For a moment after a click on a button or a link, a small invisible cover lies over that spot
// (see `.just-clicked` in styles/layout.css). The rest of the page stays usable.

const MOMENT_MS = 700;

const page = document.documentElement;
let timer = 0;
let buttonPressedByKey = false;

function uncover() {
  clearTimeout(timer);
  page.classList.remove("just-clicked");
  buttonPressedByKey = false;
}

export function ignoreSecondClicks() {
  addEventListener("click", ({ target, detail, clientX, clientY }) => {
    const control = target instanceof Element && target.closest("button, a");
    if (!control) return;
    uncover();
    timer = window.setTimeout(uncover, MOMENT_MS);
    // A click with no count came from the keyboard.
    buttonPressedByKey = detail === 0 && control.matches("[type=button]");
    page.classList.toggle("just-clicked", detail > 0);
    page.style.setProperty("--click-x", `${clientX}px`);
    page.style.setProperty("--click-y", `${clientY}px`);
  }, { capture: true });

  // A second Enter would send the form that the first one opened.
  addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (buttonPressedByKey || event.repeat)) event.preventDefault();
    else uncover();
  }, { capture: true });
}
