// Keeping the page current, and saying so when it is not.

import { followInbox } from "./alerts.js";
import { explain } from "./notices.js";
import { keepingPlace } from "./place.js";
import { update } from "./update.js";

const PAUSE_MS = 300;
const PATIENCE_MS = 15_000;
const { command } = document.getElementById("page").dataset;
const STOPPED = {
  cause: "The board has stopped, so this page is out of date",
  fix: `run \`${command}\` again. If it prints this page's address, the page reconnects by itself. If it prints another, open that`,
};
const LOCKED_OUT = {
  cause: "The board has a new address",
  fix: `open the one that \`${command}\` printed`,
};

let latest = Promise.resolve();

/** Loads the page again, after any load that is under way. It never fails. */
export function refresh() {
  latest = latest.then(load).catch(() => showTrouble(STOPPED));
  return latest;
}

/** Waits for any load that is under way. */
export function loaded() {
  return latest;
}

async function load() {
  const address = location.href;
  const response = await fetch(address, { signal: AbortSignal.timeout(4 * PATIENCE_MS) });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const page = fresh.getElementById("page");
  // A page with no pulse only says that the store has failed. What is shown already is of more use.
  if (!page?.dataset.pulse || address !== location.href || document.querySelector(".dragging")) return;
  document.title = fresh.title;
  keepingPlace(() => update(document.getElementById("page"), page));
  followInbox();
}

async function check() {
  const response = await fetch("pulse", { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.status === 403) return showTrouble(LOCKED_OUT);
  const answer = await response.json();
  showTrouble(response.ok ? null : answer);
  const { pulse, follows } = document.getElementById("page").dataset;
  if (response.ok && answer[follows] !== pulse) await refresh();
}

/** @param {{cause: string, fix: string} | null} trouble */
function showTrouble(trouble) {
  const banner = document.getElementById("connection");
  if (banner.dataset.cause === (trouble?.cause ?? "")) return;
  banner.dataset.cause = trouble?.cause ?? "";
  banner.replaceChildren(...(trouble ? explain(trouble) : []));
}

export async function stayCurrent() {
  for (;;) {
    const began = performance.now();
    await check().catch(() => showTrouble(STOPPED));
    // However slow the page is to make, it takes no more than half of the server's time.
    const pause = Math.max(PAUSE_MS, Math.min(performance.now() - began, 3000));
    await new Promise((wake) => setTimeout(wake, pause));
  }
}
