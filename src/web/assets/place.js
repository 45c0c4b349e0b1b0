// Keeping a person's place while the page changes under them: the focus, the scrolling, and what the pointer is on.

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

/**
 * Chromium scrolls to a focused element that is moved. Any other scrolling is left as it is, since the browser does
 * that to keep what is being read in view.
 * @param {Element} focused
 * @param {() => void} changePage
 */
function keepingScroll(focused, changePage) {
  const positions = new Map();
  for (let box = focused; box; box = box.parentElement) positions.set(box, { left: box.scrollLeft, top: box.scrollTop });
  const observer = new MutationObserver(() => {});
  observer.observe(document.body, { childList: true, subtree: true });
  changePage();
  const placed = observer.takeRecords().flatMap((record) => [...record.addedNodes]);
  observer.disconnect();
  if (!placed.some((node) => node.contains(focused))) return;
  for (const [box, position] of positions) box.scrollTo(position);
}

/** @param {() => void} changePage */
export function keepingPlace(changePage) {
  const [focused, aimedAt, order] = [document.activeElement, pointedAt(), [...document.querySelectorAll(FOCUSABLE)]];
  const [id, at] = [focused.getAttribute("id"), order.indexOf(focused)];
  keepingScroll(focused, changePage);
  if (pointedAt() && pointedAt() !== aimedAt) surprise = pointer;
  if (at < 0 || document.activeElement !== document.body) return;
  // A card that has changed its column may have lost the focus. Failing that, take a neighbour on which Enter changes nothing.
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
