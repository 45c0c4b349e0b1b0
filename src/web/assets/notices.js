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
  const refusal = Object.assign(element("div", ...explain(error)), { className: "refusal", role: "alert" });
  form.append(refusal);
  refusal.scrollIntoView({ block: "nearest" });
}

export function clearRefusals() {
  for (const refusal of document.querySelectorAll("#notices .refusal, form .refusal")) refusal.remove();
}

/** @param {{message: string, change: number | null, warnings: {cause: string, fix: string}[]}} done */
export function showDone({ message, change, warnings }) {
  const undo = element("button", "Undo");
  undo.dataset.undo = change;
  document.querySelector("#notices .done")?.remove();
  const notice = notify("done", change ? [message, undo] : [message]);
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
