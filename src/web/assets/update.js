// Bringing the page up to date. Idiomorph changes it in place, and this says what it must leave alone.

import { Idiomorph } from "./vendor/idiomorph/idiomorph.esm.js";

/**
 * @param {Element} page
 * @param {Element} fresh
 */
export function update(page, fresh) {
  const callbacks = { beforeNodeMorphed: mayChange, beforeAttributeUpdated: mayChangeAttribute, beforeNodeRemoved: mayRemove };
  Idiomorph.morph(page, fresh, { callbacks });
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function mayChange(old, fresh) {
  if (!(old instanceof Element) || !(isInUse(old) || old.matches("form.refused"))) return true;
  renew(old, fresh);
  return false;
}

/** @param {Element} element */
function isInUse(element) {
  const hasCaret = element.contains(document.activeElement) && document.activeElement.matches("textarea, input");
  // An editor in which nothing has been typed still follows its task.
  return element.matches("form.dirty, form[aria-busy], input[aria-busy]") || (hasCaret && element.matches("form:not([data-then])"));
}

/**
 * A form that is in use keeps what it was shown, so that the server can refuse it if that has changed. Once it has been
 * refused, the person has seen the change, and may go ahead.
 * @param {HTMLFormElement} form
 * @param {HTMLFormElement} fresh
 */
function renew(form, fresh) {
  form.querySelector(".outdated")?.remove();
  if (!form.classList.contains("refused")) return;
  form.classList.remove("refused");
  for (const seen of form.querySelectorAll("[data-renewed]")) seen.value = fresh.elements[seen.name]?.value ?? seen.value;
  // Only an input that was left alone follows its task. Any other is merged against the value that it began from.
  for (const base of form.querySelectorAll("[data-base-of]")) {
    const input = form.elements[base.dataset.baseOf];
    if (input.value !== base.value) continue;
    base.value = fresh.elements[base.name]?.value ?? base.value;
    input.value = base.value;
  }
  // Its draft has those values too.
  form.querySelector("textarea")?.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * @param {string} name
 * @param {Element} element
 * @param {"update" | "remove"} change
 */
function mayChangeAttribute(name, element, change) {
  // What is being approved may have changed far out of view. The server then refuses once, and says so.
  if (name === "value" && element.matches("[name=reviewed]")) return false;
  if (name === "open" || name === "tabindex") return change !== "remove";
  // A filter that was just typed is not in the address yet.
  if (name === "value") return !element.matches("[data-filters] input");
  return true;
}

/**
 * Something that is no longer on the page stays for as long as it holds text that was not sent.
 * @param {Node} node
 */
function mayRemove(node) {
  if (!(node instanceof Element)) return true;
  const form = node.matches("form.dirty") ? node : node.querySelector("form.dirty");
  if (!form) return !node.matches(".refusal[role=alert]");
  if (!form.querySelector(".outdated")) markOutdated(form);
  return false;
}

/** @param {HTMLFormElement} form */
function markOutdated(form) {
  const notice = Object.assign(document.createElement("p"), { className: "outdated", role: "status" });
  const discard = Object.assign(document.createElement("button"), { type: "reset", textContent: "Discard it" });
  notice.append("This was settled or removed while you typed. Your text is kept here. ", discard);
  form.append(notice);
}
