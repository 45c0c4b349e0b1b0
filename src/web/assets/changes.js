// Sending a change to the server, from a form, a criterion's box or an Undo button.

import { forgetDraft, keepDraft } from "./drafts.js";
import { loaded, refresh } from "./live.js";
import { carryNotice, clearRefusals, showConflicts, showDone, showRefusal } from "./notices.js";

const UNANSWERED = {
  cause: "The board did not answer, so this may not have been saved",
  fix: "run `crumbfs board` again, see whether the change is there, and repeat it if not",
};

/**
 * It has none of the three if the person was asked first, and has said no.
 * @param {Record<string, string>} fields
 * @returns {Promise<{done?: object, conflicts?: object[], error?: {cause: string, fix: string}}>}
 */
async function post(fields) {
  clearRefusals();
  try {
    const headers = { "content-type": "application/json" };
    const response = await fetch("do", { method: "POST", headers, body: JSON.stringify(fields) });
    const answer = await response.json();
    if (!response.ok) return { error: answer };
    if (answer.question) return confirm(answer.question) ? post({ ...fields, accepted: answer.accepted }) : {};
    return answer.conflicts ? answer : { done: answer };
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
  if (error) showRefusal(error, null);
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
  const { done, conflicts, error } = await post(fields);
  if (done && form.dataset.then) {
    forgetDraft(form);
    carryNotice(done);
    return location.assign(form.dataset.then.replaceAll("TASK", done.task));
  }
  setSending(form, false);
  if (done) {
    form.reset();
    return showDone(done);
  }
  if (error) showRefusal(error, form);
  if (conflicts) offerChoice(form, conflicts);
  form.classList.toggle("refused", Boolean(conflicts) || error?.kind === "busy");
  await refresh();
}

/**
 * While the choice is shown, a save says that it knows of those values, and of no later ones.
 * @param {HTMLFormElement} form
 * @param {{name: string, theirs: string, yours: string}[]} conflicts
 */
function offerChoice(form, conflicts) {
  showConflicts(form, conflicts, (name, value) => {
    form.elements[name].value = value;
    keepDraft(form);
  });
}

/** @param {HTMLFormElement} form */
function highlightedButton(form) {
  const state = form.classList.contains("dirty") ? "with-text" : "without-text";
  return form.querySelector(`.primary, [data-default=${state}]`) ?? form.querySelector("[name=do]");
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
    if (form && event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit(highlightedButton(form));
  });
  // A page that the Back button brings out of the browser's cache is as it was left, in mid-send.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}
