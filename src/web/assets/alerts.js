// The browser's own notification of each new item in the inbox, once the user has asked for that.

import { showRefusal } from "./notices.js";

const WANTED = "alerts";
const BLOCKED = {
  cause: "the browser does not let this page show notifications",
  fix: "allow them in its settings for this site, and press the button again",
};

let known = null;

function isOn() {
  return Boolean(localStorage.getItem(WANTED)) && window.Notification?.permission === "granted";
}

async function toggle() {
  if (isOn()) localStorage.removeItem(WANTED);
  else if ((await window.Notification?.requestPermission()) === "granted") localStorage.setItem(WANTED, "on");
  else showRefusal(BLOCKED, null);
  followInbox();
}

/** Call it whenever the page has changed. Several tabs give one item the same tag, so the browser shows it once. */
export function followInbox() {
  document.getElementById("alerts")?.setAttribute("aria-pressed", isOn());
  const { inbox } = document.getElementById("page").dataset;
  if (!inbox) return;
  const items = JSON.parse(inbox);
  const fresh = known && isOn() ? items.filter(({ tag }) => !known.has(tag)) : [];
  known = new Set([...(known ?? []), ...items.map(({ tag }) => tag)]);
  for (const { title, body, tag } of fresh) {
    new Notification(title, { body, tag }).addEventListener("click", () => {
      window.focus();
      location.assign("inbox");
    });
  }
}

export function handleAlerts() {
  document.addEventListener("click", ({ target }) => target.matches("#alerts") && toggle());
  followInbox();
}
