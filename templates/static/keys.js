// Keyboard shortcuts, declared in the markup:
//
//   data-key="g i"     these keys click the element, or focus it if it is a field
//   data-key-help="…"  its line in the help, in place of its text
//   data-item          j and k move between these; a data-key inside one counts only while it has the focus and is on the screen

const help = /** @type {HTMLDialogElement} */ (document.getElementById("keys"));
const enabled = /** @type {HTMLInputElement} */ (document.getElementById("keys-on"));
const fields = "textarea, select, input:not([type=checkbox], [type=radio])";
let prefix = "";

/** @param {string} selector @param {ParentNode} within */
const all = (selector, within = document) => /** @type {HTMLElement[]} */ (Array.from(within.querySelectorAll(selector)));

/** Whether enough of an element shows, below any bar that sticks to the top, for the reader to mean it. @param {Element} element */
export function onScreen(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  const covered = Math.min(scrollY, parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop));
  return height > 0 && Math.min(bottom, innerHeight) - Math.max(top, covered) >= Math.min(height / 2, 40);
}

/** An item keeps the focus when the reader scrolls away from it, but no key may act on it then. */
export function currentItem() {
  const item = document.activeElement?.closest("[data-item]");
  return item && onScreen(item) ? item : null;
}

/** @param {number} step */
function move(step) {
  const items = all("[data-item]").filter((item) => item.checkVisibility());
  const current = currentItem();
  const at = items.findIndex((item) => item === current);
  const item = at < 0 ? (items.find(onScreen) ?? items.find((item) => item.getBoundingClientRect().bottom > 0)) : items[at + step];
  if (!item) return;
  item.tabIndex = -1;
  item.focus({ preventScroll: true });
  item.scrollIntoView({ block: item.offsetHeight > innerHeight / 2 ? "start" : "nearest" });
}

/** @param {string} keys */
function press(keys) {
  const bound = all("[data-key]").filter((element) => element.dataset.key === keys);
  const current = currentItem();
  const target = bound.find((e) => e.closest("[data-item]") === current) ?? bound.find((e) => !e.closest("[data-item]"));
  if (target?.matches(fields)) target.focus();
  else if (target) target.click();
  else if (keys === "j" || keys === "k") move(keys === "j" ? 1 : -1);
  else return false;
  return true;
}

/** Gives the keys back to the page, and keeps what was typed. @param {HTMLElement} field */
function leave(field) {
  const item = field.closest("[data-item]");
  if (!(item instanceof HTMLElement)) return field.blur();
  item.tabIndex = -1;
  item.focus({ preventScroll: true });
}

function showHelp() {
  /** @type {Map<string, string>} */
  const lines = new Map();
  if (document.querySelector("[data-item]")) lines.set("j", "Next item").set("k", "Previous item");
  for (const element of [...all("main [data-key]"), ...all(".masthead [data-key]")]) {
    lines.set(element.dataset.key ?? "", element.dataset.keyHelp ?? element.ariaLabel ?? element.textContent ?? "");
  }
  lines.set("Ctrl Enter", "Send the form that you are typing in").set("Esc", "Leave it, and keep the text");
  help.querySelector("dl")?.replaceChildren(
    ...Array.from(lines, ([keys, meaning]) => make("div", make("dt", ...keys.split(" ").map((key) => make("kbd", key))), make("dd", meaning))),
  );
  help.showModal();
}

/** @param {string} tag @param {(Node | string)[]} children */
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

document.addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.defaultPrevented || event.isComposing || event.key === "Shift") return;
  if (event.key === "Escape") {
    const popup = target.closest("details.popup[open]");
    popup?.removeAttribute("open");
    popup?.querySelector("summary")?.focus();
    if (!popup && target instanceof HTMLTextAreaElement) leave(target);
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && target instanceof HTMLTextAreaElement) {
    // In a popup, the popup's own button: the form's first one may do the opposite.
    all("button:not([type=button])", target.closest("details.popup") ?? target.form ?? target)[0]?.click();
  } else if (enabled.checked && !help.open && !target.matches(fields) && !event.ctrlKey && !event.metaKey && !event.altKey) {
    const keys = prefix + event.key;
    prefix = keys === "g" ? "g " : "";
    if (press(keys)) event.preventDefault();
  }
});

document.getElementById("show-keys")?.addEventListener("click", showHelp);
enabled.checked = localStorage.getItem("shortcuts") !== "off";
enabled.addEventListener("change", () => localStorage.setItem("shortcuts", enabled.checked ? "on" : "off"));
