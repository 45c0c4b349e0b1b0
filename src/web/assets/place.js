// Keeping a person's place while the page changes under them: the focus, and what the pointer is on.

import { showRefusal } from "./notices.js";

const FOCUSABLE = "main :is(a[href], button, input:not([type=hidden]), textarea, summary)";
const ACTS = "[data-action] button, [data-criterion]";
const JITTER_PIXELS = 8;
const MOVED = {
  cause: "the page changed under the pointer, so that click did nothing",
  fix: "see what is there now, and click again",
};

let pointer = { x: -1, y: -1 };
/** Where the pointer was when a button that nobody aimed at came under it. */
let surprise = null;

function pointedAt() {
  return document.elementFromPoint(pointer.x, pointer.y)?.closest(ACTS);
}

/** @param {() => void} changePage */
export function keepingPlace(changePage) {
  const [focused, aimedAt, order] = [document.activeElement, pointedAt(), [...document.querySelectorAll(FOCUSABLE)]];
  const [id, at] = [focused.getAttribute("id"), order.indexOf(focused)];
  changePage();
  if (pointedAt() && pointedAt() !== aimedAt) surprise = pointer;
  if (at < 0 || document.activeElement !== document.body) return;
  // A card that has changed its column is a new element. Failing that, take a neighbour on which Enter changes nothing.
  const neighbours = [...order.slice(at), ...order.slice(0, at).toReversed()];
  const next = neighbours.find((other) => other.isConnected && other.matches("a, summary"));
  (document.getElementById(id) ?? next ?? document.getElementById("main")).focus({ preventScroll: true });
}

export function guardClicks() {
  for (const name of ["pointermove", "pointerdown"]) {
    document.addEventListener(name, ({ x, y }) => {
      pointer = { x, y };
      if (surprise && Math.hypot(x - surprise.x, y - surprise.y) > JITTER_PIXELS) surprise = null;
    });
  }
  document.addEventListener("click", (event) => {
    // A click that a key makes has no count.
    if (!surprise || event.detail === 0 || !event.target.closest(ACTS)) return;
    event.preventDefault();
    surprise = null;
    showRefusal(MOVED, null);
  });
}
