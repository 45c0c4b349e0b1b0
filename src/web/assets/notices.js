// What the page says in answer to a change. All of it is put in as text.

const CARRIED = "notices";
const SHOWN_MS = 8000;

/**
 * @param {string} tag
 * @param {...(string | Node)} children
 */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @param {string} text Its parts in backticks become code. */
function sentence(text) {
  return text.split("`").map((part, index) => (index % 2 ? element("code", part) : part));
}

/** @param {{cause: string, fix: string}} error */
export function explain({ cause, fix }) {
  return [element("p", element("strong", ...sentence(cause))), element("p", "Fix: ", ...sentence(fix))];
}

/**
 * It stays until it is closed.
 * @param {string} className
 * @param {(string | Node)[]} content
 */
function notify(className, content) {
  const close = Object.assign(element("button", "×"), { className: "close", ariaLabel: "Close" });
  const notice = Object.assign(element("div", element("div", ...content), close), { className });
  close.addEventListener("click", () => notice.remove());
  document.getElementById("notices").append(notice);
  return notice;
}

/**
 * @param {{cause: string, fix: string}} error
 * @param {HTMLFormElement | null} form It is shown there if the form has text, which its writer will want to correct.
 */
export function showRefusal(error, form) {
  if (!form?.isConnected || !form.classList.contains("dirty")) return void notify("refusal", explain(error));
  refuseIn(form, explain(error));
}

/**
 * @param {HTMLFormElement} form
 * @param {Node[]} content
 */
function refuseIn(form, content) {
  const refusal = Object.assign(element("div", ...content), { className: "refusal", role: "alert" });
  form.append(refusal);
  refusal.scrollIntoView({ block: "nearest" });
}

/**
 * @param {HTMLFormElement} form
 * @param {{name: string, theirs: string, yours: string}[]} conflicts
 * @param {(name: string, value: string) => void} choose
 */
export function showConflicts(form, conflicts, choose) {
  const choice = (name, whose, value) => {
    const radio = Object.assign(element("input"), { type: "radio", name: `choice.${name}`, checked: whose === "Yours" });
    radio.addEventListener("change", () => choose(name, value));
    return element("label", radio, `${whose}: `, value ? element("code", value) : "none");
  };
  const rows = conflicts.map(({ name, theirs, yours }) => {
    const shown = Object.assign(element("input"), { type: "hidden", name: `shown.${name}`, value: theirs });
    return element("fieldset", element("legend", name), choice(name, "Theirs", theirs), choice(name, "Yours", yours), shown);
  });
  const cause = "Nothing is saved yet, because someone else has changed these too";
  refuseIn(form, [...explain({ cause, fix: "choose each value, and save again" }), ...rows]);
}

export function clearRefusals() {
  for (const refusal of document.querySelectorAll("#notices .refusal, form .refusal")) refusal.remove();
}

/** @param {{message: string, task: number | null, change: number | null, warnings: {cause: string, fix: string}[]}} done */
export function showDone({ message, task, change, warnings }) {
  const words = task === null ? message : Object.assign(element("a", message), { href: `task?id=${task}` });
  const undo = element("button", "Undo");
  undo.dataset.undo = change;
  document.querySelector("#notices .done")?.remove();
  const notice = notify("done", change ? [words, undo] : [words]);
  const expire = () => (notice.matches(":hover, :focus-within") ? setTimeout(expire, 1000) : notice.remove());
  setTimeout(expire, SHOWN_MS);
  for (const warning of warnings) notify("warning", explain(warning));
}

/** @param {string} text What was typed into a form that is no longer there. */
export function showUnsent(text) {
  return notify("warning", [element("p", element("strong", "You typed this here, and it was not sent:")), element("pre", text)]);
}

/** @param {object} done The next page shows it. */
export function carryNotice(done) {
  sessionStorage.setItem(CARRIED, JSON.stringify(done));
}

export function showCarriedNotices() {
  const done = sessionStorage.getItem(CARRIED);
  sessionStorage.removeItem(CARRIED);
  if (done) showDone(JSON.parse(done));
}
