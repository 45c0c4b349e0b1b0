// Sending a change to the server, from a form, a criterion's box or an Undo button.

import { forgetDraft } from "./drafts.js";
import { loaded, refresh } from "./live.js";
import { carryNotice, clearRefusals, showDone, showRefusal } from "./notices.js";

const UNANSWERED = {
  cause: "The board did not answer, so this may not have been saved",
  fix: "run `crumbfs board` again, see whether the change is there, and repeat it if not",
};

/**
 * @param {Record<string, string>} fields
 * @returns {Promise<{done?: object, error?: {cause: string, fix: string}}>}
 */
async function post(fields) {
  clearRefusals();
  try {
    const headers = { "content-type": "application/json" };
    const response = await fetch("do", { method: "POST", headers, body: JSON.stringify(fields) });
    return { [response.ok ? "done" : "error"]: await response.json() };
  } catch {
    return { error: UNANSWERED };
  }
}

/**
 * @param {Record<string, string>} fields
 * @param {HTMLInputElement} [box] A box that shows the change already. No page from before the change may reset it.
 */
export async function change(fields, box) {
  box?.setAttribute("aria-busy", "true");
  const { done, error } = await post(fields);
  if (done) showDone(done);
  else showRefusal(error, null);
  await loaded();
  box?.removeAttribute("aria-busy");
  await refresh();
}

/**
 * @param {HTMLFormElement} form
 * @param {boolean} isSending Nothing can be typed meanwhile, since success empties the form.
 */
function setSending(form, isSending) {
  form.ariaBusy = isSending ? "true" : null;
  for (const field of form.querySelectorAll("textarea, input")) field.readOnly = isSending;
}

/** @param {SubmitEvent} event */
async function submit(event) {
  const form = event.target;
  event.preventDefault();
  if (!form.matches("[data-action]:not([aria-busy])") || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const fields = Object.fromEntries(new FormData(form, event.submitter));
  setSending(form, true);
  const { done, error } = await post(fields);
  if (done && form.dataset.then) {
    forgetDraft(form);
    carryNotice(done);
    return location.assign(form.dataset.then);
  }
  setSending(form, false);
  if (done) {
    form.reset();
    return showDone(done);
  }
  showRefusal(error, form);
  form.classList.toggle("refused", error.kind === "busy");
  await refresh();
}

export function handleChanges() {
  document.addEventListener("submit", submit);
  document.addEventListener("change", ({ target }) => {
    if (!target.matches("[data-criterion]")) return;
    const { task } = target.closest("[data-task]").dataset;
    change({ do: "tick", task, number: target.dataset.criterion, text: target.ariaLabel, ticked: `${target.checked}` }, target);
  });
  document.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-undo]")) return;
    // The button is about to go.
    document.getElementById("main").focus({ preventScroll: true });
    change({ do: "undo", change: target.dataset.undo });
  });
  document.addEventListener("keydown", (event) => {
    const form = event.target.closest("form[data-draft]");
    if (form && event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit(form.querySelector("[name=do]"));
  });
  // A page that the Back button brings out of the browser's cache is as it was left, in mid-send.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}
