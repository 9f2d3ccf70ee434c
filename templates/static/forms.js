// Conveniences for forms. Each form also works without script.

// A refused form is answered with its own page, so that is the address to reload and to follow.
const refusedOn = document.getElementById("refusal")?.dataset.back;
if (refusedOn) history.replaceState(null, "", refusedOn);

/** Tells a screen reader. @param {string} message */
export function announce(message) {
  document.getElementById("announcer")?.replaceChildren(message);
}

document.addEventListener("click", async (event) => {
  const target = /** @type {Element} */ (event.target);
  for (const popup of document.querySelectorAll("details.popup[open]")) {
    if (!popup.contains(target)) popup.removeAttribute("open");
  }
  const button = target.closest("[data-copy]");
  if (!(button instanceof HTMLElement)) return;
  // Browsers offer no clipboard to a plain HTTP address, so there the text is selected instead.
  if (!navigator.clipboard) return getSelection()?.selectAllChildren(button.previousElementSibling ?? button);
  await navigator.clipboard.writeText(button.dataset.copy ?? "");
  showCopied(button);
});

/** @param {Element} button */
export function showCopied(button) {
  button.toggleAttribute("data-copied", true);
  announce("Copied");
  setTimeout(() => button.removeAttribute("data-copied"), 1500);
}

// The idle button sends nothing, so no other listener may treat its form as sent.
addEventListener("submit", (event) => event.submitter?.matches("[formmethod=dialog]") && event.stopImmediatePropagation(), true);

/** A field with data-saved starts with what the forge has already. @param {HTMLTextAreaElement} field */
const isUnsent = (field) => (field.hasAttribute("data-saved") ? field.value !== field.defaultValue : field.value.trim() !== "");

/** @param {ParentNode} within */
export const unsent = (within) => Array.from(within.querySelectorAll("textarea")).filter(isUnsent);

/** The form whose text is leaving with the page. @type {HTMLFormElement | undefined} */
let submitted;

addEventListener("beforeunload", (event) => {
  if (unsent(document).some((text) => text.form && text.form !== submitted)) {
    event.preventDefault();
    if (submitted) submitted.ariaBusy = null; // the reader may stay
  }
  submitted = undefined;
});

// A second click must not send a form twice.
addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  submitted = form;
  setTimeout(() => (form.ariaBusy = null), 5000);
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

// An opened popup takes the focus, unless the reader was quicker.
document.addEventListener("toggle", ({ target }) => {
  if (!(target instanceof Element) || !target.matches("details.popup[open]") || target.querySelector(":scope > :not(summary):focus-within")) return;
  const field = target.querySelector("input:not([type=hidden]), textarea, select");
  if (field instanceof HTMLElement) field.focus();
}, true);
