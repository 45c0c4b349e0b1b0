// Making a part of the page equal to a newer one, while touching as little as possible. Focus, selection, scrolling
// and whatever is being typed all stay.

/**
 * @param {Node} old
 * @param {Node} fresh
 */
export function morph(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (isInUse(old)) {
    renew(old, fresh);
  } else {
    copyAttributes(old, fresh);
    morphChildren(old, fresh);
    // A control that was once used no longer follows its attributes.
    if (old.matches("input[type=checkbox]")) old.checked = old.defaultChecked;
    if (old.matches("[data-draft] :is(input, textarea)") && old.value !== old.defaultValue) old.value = old.defaultValue;
  }
}

/** @param {Element} element */
function isInUse(element) {
  const hasCaret = element.contains(document.activeElement) && document.activeElement.matches("textarea, input");
  // An editor in which nothing has been typed still follows its task.
  return element.matches("form.dirty, form[aria-busy]") || (hasCaret && element.matches("form:not([data-then])"));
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
  for (const seen of form.querySelectorAll("[data-renewed]")) {
    const latest = fresh.elements[seen.name]?.value ?? seen.value;
    const field = form.elements[seen.dataset.renewed];
    if (field?.value === seen.value && latest !== seen.value) field.value = latest;
    seen.value = latest;
  }
  // Its draft has those values too.
  form.querySelector("textarea")?.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

/** @param {Node} node */
function keyOf(node) {
  const card = node.nodeName === "LI" ? node.firstElementChild?.getAttribute("data-task") : null;
  return `${node.nodeName} ${node.getAttribute?.("id") ?? card ?? ""}`;
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function morphChildren(old, fresh) {
  const unused = Map.groupBy(old.childNodes, keyOf);
  const wanted = [...fresh.childNodes].map((child) => {
    const match = unused.get(keyOf(child))?.shift();
    if (match) morph(match, child);
    return match ?? child;
  });
  const kept = new Set([...unused.values()].flat().filter(keepOrRemove));
  let next = old.firstChild;
  for (const child of wanted) {
    // Moving an element would take the focus from it, so those before it move instead.
    const stays = child.parentNode === old && child.contains(document.activeElement);
    while (next && next !== child && (stays || kept.has(next))) next = next.nextSibling;
    if (next === child) next = next.nextSibling;
    else old.insertBefore(child, next);
  }
}

/**
 * Something that is no longer on the page stays for as long as it holds text that was not sent.
 * @param {ChildNode} node
 */
function keepOrRemove(node) {
  const form = node.matches?.("form.dirty") ? node : node.querySelector?.("form.dirty");
  if (!form && !node.matches?.(".refusal[role=alert]")) node.remove();
  if (form && !form.querySelector(".outdated")) {
    const notice = Object.assign(document.createElement("p"), { className: "outdated", role: "status" });
    const discard = Object.assign(document.createElement("button"), { type: "reset", textContent: "Discard it" });
    notice.append("This was settled or removed while you typed. Your text is kept here. ", discard);
    form.append(notice);
  }
  return node.isConnected;
}
