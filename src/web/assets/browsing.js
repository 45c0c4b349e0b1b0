// Filters and paging. Both change the address and the page, with no new load.

import { refresh } from "./live.js";

const ITEMS = "main :is(li, article, foreignObject)";

let typing;

/** @param {string} address What the page shows from now on, with the focus and the scrolling as they are. */
function show(address) {
  history.replaceState(null, "", address);
  document.getElementById("page").dataset.pulse = "";
  return refresh();
}

/** @param {HTMLFormElement} form */
async function applyFilters(form) {
  const given = [...new FormData(form)].filter(([, value]) => value.trim());
  await show(`${location.pathname}${given.length ? "?" : ""}${new URLSearchParams(given)}`);
  revealFocusTask();
}

function revealFocusTask() {
  document.querySelector(".node.focus")?.scrollIntoView({ block: "nearest", inline: "center" });
}

/** The Back button can change the address and leave the page as it is. */
function followAddress() {
  clearTimeout(typing);
  const given = new URLSearchParams(location.search);
  for (const input of document.querySelectorAll("[data-filters] input")) input.value = given.get(input.name) ?? "";
  return show(location.href);
}

/** @param {HTMLAnchorElement} link Its `data-in-place` names what to focus. Otherwise that is the first new item. */
async function followInPlace(link) {
  const before = new Set(document.querySelectorAll(ITEMS));
  const { inPlace } = link.dataset;
  await show(link.href);
  const page = document.getElementById(inPlace);
  const item = [...document.querySelectorAll(ITEMS)].find((one) => !before.has(one));
  const next = page ?? item?.querySelector("a[href], summary") ?? item;
  if (!next) return;
  if (!next.matches("a, summary")) next.tabIndex = -1;
  next.focus();
  page?.scrollIntoView();
}

export function handleBrowsing() {
  document.addEventListener("input", ({ target }) => {
    if (!target.form?.matches("[data-filters]")) return;
    clearTimeout(typing);
    typing = setTimeout(applyFilters, 200, target.form);
  });
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-in-place]");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    followInPlace(link);
  });
  addEventListener("popstate", followAddress);
  revealFocusTask();
}
