// Text that was typed and not sent. It outlives a reload and a visit to another page, for as long as the tab is open.

import { refresh } from "./live.js";
import { showUnsent } from "./notices.js";

const PREFIX = "draft ";

/** @param {HTMLFormElement} form */
function keyOf(form) {
  return PREFIX + form.getAttribute("id");
}

/** @param {HTMLFormElement} form */
export function keepDraft(form) {
  const typed = [...form.querySelectorAll("textarea, input:not([type=hidden], [type=radio])")]
    .filter((field) => field.value !== (form.elements[`was.${field.name}`]?.value ?? field.defaultValue))
    .map((field) => field.value);
  form.classList.toggle("dirty", typed.length > 0);
  if (typed.length === 0) return sessionStorage.removeItem(keyOf(form));
  // The hidden fields say what the text was typed against, so they are kept with it.
  const draft = { page: location.href, fields: [...new FormData(form)], typed };
  try {
    sessionStorage.setItem(keyOf(form), JSON.stringify(draft));
  } catch {
    // It is too large. The browser asks before it leaves the page.
    sessionStorage.removeItem(keyOf(form));
  }
}

/** @param {HTMLFormElement} form */
export function forgetDraft(form) {
  form.classList.remove("dirty");
  sessionStorage.removeItem(keyOf(form));
}

function restore() {
  for (const key of Object.keys(sessionStorage).filter((name) => name.startsWith(PREFIX))) {
    const { page, fields, typed } = JSON.parse(sessionStorage.getItem(key));
    const form = document.getElementById(key.slice(PREFIX.length));
    if (form) {
      for (const [name, value] of fields) if (form.elements[name]) form.elements[name].value = value;
      form.classList.add("dirty");
    } else if (page === location.href) {
      const notice = showUnsent(typed.join("\n\n"));
      notice.querySelector(".close").addEventListener("click", () => sessionStorage.removeItem(key));
    }
  }
}

export function keepDrafts() {
  restore();
  document.addEventListener("input", ({ target }) => target.form?.matches("[data-draft]") && keepDraft(target.form));
  document.addEventListener("click", ({ target }) => target.matches("[data-discard]") && forgetDraft(target.closest("form")));
  document.addEventListener("reset", ({ target }) => {
    forgetDraft(target);
    refresh();
  });
  addEventListener("beforeunload", (event) => {
    const isUnkept = (form) => !sessionStorage.getItem(keyOf(form));
    if ([...document.querySelectorAll("form.dirty")].some(isUnkept)) event.preventDefault();
  });
}
