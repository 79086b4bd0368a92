// A button that has just appeared or moved takes no tap, which was meant for what was there before.

const GUARDED = ".card-buttons button, .meta button, dialog button";
const SETTLE_MS = 700; // longer than a slow double tap
const MOVED_PIXELS = 8;
const SAME_SPOT_PIXELS = 30;

const places = new WeakMap(); // by button: where it is, and since when

/** Call after the page itself has scrolled or changed size. */
export function noteMoves() {
  survey(true);
}

export function guardTaps() {
  let touch, lastTap;
  new MutationObserver(noteMoves).observe(document.body, { childList: true, subtree: true });
  addEventListener("resize", noteMoves);
  addEventListener("scroll", () => survey(false), true); // the reader knows what they moved
  addEventListener("pointerdown", (event) => (touch = event), true);
  addEventListener("click", judge, true);

  function judge(event) {
    if (!event.detail || !touch) return; // a key presses what has the focus, wherever that is
    noteMoves();
    const button = event.target.closest(GUARDED);
    const isRepeat = repeats(touch, lastTap);
    const isRefused = button && (isRepeat || isFresh(button, touch));
    if (isRepeat || !isRefused) lastTap = touch; // a run of taps is one tap, however long it lasts
    if (!isRefused) return;
    event.preventDefault();
    event.stopPropagation();
    button.animate({ opacity: [0.4, 1] }, 300);
  }
}

const isFresh = (button, touch) => touch.timeStamp - places.get(button).since < SETTLE_MS;

// The first may have closed a dialog or the drawer, and so uncovered a button that never moved.
const repeats = (touch, first) =>
  first &&
  touch.timeStamp - first.timeStamp < SETTLE_MS &&
  Math.hypot(touch.x - first.x, touch.y - first.y) < SAME_SPOT_PIXELS;

function survey(byThePage) {
  for (const button of document.querySelectorAll(GUARDED)) {
    const { x, y } = button.getBoundingClientRect();
    const place = places.get(button);
    if (!place) unsettle(button, { x, y });
    else if (Math.hypot(x - place.x, y - place.y) < MOVED_PIXELS) continue;
    // A live card grows all the time, and its Stop has to stay within reach.
    else if (byThePage && !button.closest("[data-kind=progress]")) unsettle(button, { x, y });
    else Object.assign(place, { x, y });
  }
}

function unsettle(button, point) {
  clearTimeout(places.get(button)?.timer);
  button.setAttribute("aria-disabled", "true");
  const timer = setTimeout(() => button.removeAttribute("aria-disabled"), SETTLE_MS);
  places.set(button, { ...point, since: performance.now(), timer });
}
