// Moving the board's cards, by dragging and by keyboard.

import { change } from "./changes.js";
import { clearRefusals, showRefusal } from "./notices.js";

const STATUS_KEYS = { o: "open", s: "in_progress", b: "blocked", p: "paused", d: "done", c: "cancelled" };
const STEPS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

let moving = Promise.resolve();

/** @param {HTMLElement} card */
function unchanged({ dataset: { task, current } }) {
  const cause = `task ${task} is ${current.replace("_", " ")} already`;
  return { cause, fix: "if it waits for a need or a date, edit the task to drop that" };
}

/**
 * @param {HTMLElement} card
 * @param {{status?: string, priority?: string}} target
 */
async function move(card, { status, priority }) {
  const { task, seen, current } = card.dataset;
  clearRefusals();
  // Setting the same status again would drop its reason, or a question.
  if (status === current) return showRefusal(unchanged(card), null);
  await change(status ? { do: status, task, seen } : { do: "priority", task, priority });
}

/**
 * @param {HTMLElement} card
 * @param {number[]} step Columns to the right, and cards down.
 */
function focusBeside(card, [across, down]) {
  const all = [...document.querySelectorAll(".column")].map((column) => [...column.querySelectorAll(".card")]);
  const columns = all.filter((cards) => cards.length > 0);
  const column = columns.findIndex((cards) => cards.includes(card));
  const cards = columns[column + across] ?? [];
  cards[Math.min(columns[column].indexOf(card) + down, cards.length - 1)]?.focus();
}

/** @param {KeyboardEvent} event */
function press(event) {
  const { target: card, key } = event;
  if (!card.matches(".card") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (key in STEPS) {
    event.preventDefault();
    focusBeside(card, STEPS[key]);
  } else if (card.dataset.task && !event.repeat && (key in STATUS_KEYS || /^[0-4]$/.test(key))) {
    event.preventDefault();
    // A second key waits for the first one's change, and then acts on the card as that has left it.
    const earlier = moving;
    moving = (async () => {
      await earlier;
      await move(document.getElementById(card.id) ?? card, { status: STATUS_KEYS[key], priority: key });
      document.activeElement.scrollIntoView({ block: "nearest", inline: "nearest" });
    })();
  }
}

export function handleCards() {
  let dragged = null;
  /** @param {DragEvent} event */
  const targetOf = (event) => {
    const target = event.target.closest?.("[data-status], [data-priority]");
    return dragged && !target?.contains(dragged) ? target : null;
  };
  /** @param {Element | null} target */
  const highlight = (target) => {
    document.querySelector(".over")?.classList.remove("over");
    target?.classList.add("over");
  };
  const end = () => {
    highlight(null);
    dragged?.classList.remove("dragging");
    dragged = null;
  };
  document.addEventListener("keydown", press);
  document.addEventListener("dragstart", ({ target }) => {
    dragged = target.closest?.(".card[data-task]");
    dragged?.classList.add("dragging");
  });
  for (const name of ["dragenter", "dragover"]) {
    document.addEventListener(name, (event) => {
      highlight(targetOf(event));
      if (targetOf(event)) event.preventDefault();
    });
  }
  document.addEventListener("drop", (event) => {
    const [card, target] = [dragged, targetOf(event)];
    if (!target) return;
    event.preventDefault();
    end();
    move(card, target.dataset);
  });
  document.addEventListener("dragend", end);
}
