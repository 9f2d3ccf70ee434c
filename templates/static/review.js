// Comments and marks on the Place page without leaving it. Each has a plain form that does the same.
import { focus, parse, partHeaders, topOf, unfold } from "./diff.js";
import { announce, unsent } from "./forms.js";
import { currentItem, onScreen } from "./keys.js";
import { refresh } from "./live.js";
import { filterFiles } from "./tree.js";

/** @param {HTMLFormElement} form @param {string} name */
const field = (form, name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** @param {Element} file @param {Element} into @param {string} side @param {string} line */
function openDraft(file, into, side, line) {
  const blank = /** @type {HTMLTemplateElement} */ (document.getElementById("blank-draft"));
  const form = /** @type {HTMLFormElement} */ (into.querySelector(".draft") ?? blank.content.firstElementChild?.cloneNode(true));
  field(form, "path").value = file.querySelector("[data-path]")?.getAttribute("data-path") ?? "";
  field(form, "side").value = side;
  field(form, "line").value = line;
  into.append(form);
  unfold(file, true);
  field(form, "text").focus();
}

/** @param {HTMLTableRowElement} row */
function below(row) {
  const existing = row.nextElementSibling?.querySelector("td.discussion");
  if (existing) return existing;
  const added = document.createElement("tr");
  row.after(added);
  return Object.assign(added.insertCell(), { className: "discussion", colSpan: row.cells.length });
}

/** @param {Element} form */
function closeDraft(form) {
  const [spot, file] = [form.parentElement, form.closest(".file")];
  form.remove();
  if (spot && !spot.children.length) (spot.closest("tr") ?? spot).remove();
  if (file instanceof HTMLElement) focus(file);
}

/** @param {ParentNode} within @param {string} cells */
const lines = (within, cells = ".no") => /** @type {HTMLElement[]} */ (Array.from(within.querySelectorAll(`${cells} a`)));

document.addEventListener("click", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  const [file, row] = [target.closest(".file"), target.closest("tr")];
  const thread = target.closest("a.thread-link");
  if (file && row && target instanceof HTMLAnchorElement && target.matches(".diff .no a")) {
    const [side = "", line = ""] = target.search.split("-").slice(-2);
    openDraft(file, below(row), side, line);
  } else if (file && target.dataset.draft) {
    openDraft(file, topOf(file), target.dataset.draft, "");
  } else if (row && target.matches("[data-suggest]")) {
    const text = field(/** @type {HTMLFormElement} */ (target.closest("form")), "text");
    const line = row.previousElementSibling?.lastElementChild?.cloneNode(true);
    if (line instanceof Element) line.querySelector(".aside")?.remove();
    text.value += `${text.value && "\n"}\`\`\`suggestion\n${line?.textContent ?? ""}\n\`\`\``;
    text.focus();
    text.setSelectionRange(text.value.length - 4, text.value.length - 4);
  } else if (target instanceof HTMLButtonElement && target.matches("[data-mark] button")) {
    mark(target);
  } else if (target.matches("[data-cancel]")) {
    closeDraft(target.closest("form") ?? target);
  } else if (target.dataset.focus) {
    document.getElementById(target.dataset.focus)?.focus();
  } else if (target.id === "pick-line") {
    const within = currentItem()?.closest(".file") ?? document;
    const addedFirst = [...lines(within, ".add"), ...lines(within)];
    (addedFirst.find((line) => onScreen(line) || line.getBoundingClientRect().top > innerHeight / 2) ?? addedFirst[0])?.focus();
  } else if (thread instanceof HTMLAnchorElement && document.getElementById(thread.hash.slice(1))?.checkVisibility()) {
    location.hash = thread.hash;
  } else return;
  event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  const draft = target.closest(".draft");
  if (draft && event.key === "Escape" && !unsent(draft).length) return closeDraft(draft);
  const step = ["ArrowUp", "", "ArrowDown"].indexOf(event.key) - 1;
  if (Math.abs(step) !== 1 || !target.matches(".diff .no a")) return;
  const all = lines(target.closest(".file") ?? document);
  all[all.indexOf(target) + step]?.focus();
  event.preventDefault();
});

/** After a new sign-in, the refusal says who the reader now is, and holds their token. @param {Document} refusal */
function renewToken(refusal) {
  const token = refusal.querySelector("[name=csrf]")?.getAttribute("value");
  if (!token) return;
  for (const within of [document, document.querySelector("template")?.content]) {
    for (const input of within?.querySelectorAll("[name=csrf]") ?? []) input.setAttribute("value", token);
  }
}

/** Returns the answer, or shows in the form why there is none. @param {HTMLFormElement} form @param {HTMLElement | null} button */
async function send(form, button) {
  form.ariaBusy = "true";
  form.querySelector(".notice")?.remove();
  const body = new URLSearchParams(Array.from(new FormData(form), ([name, value]) => [name, String(value)]));
  if (button instanceof HTMLButtonElement && button.name) body.set(button.name, button.value);
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" });
  try {
    const response = await fetch(button?.getAttribute("formaction") ?? form.action, { method: "POST", headers: partHeaders, body });
    const answer = parse(await response.text());
    if (response.ok) return answer;
    renewToken(answer);
    notice.textContent = Array.from(answer.querySelectorAll(".notice.bad p"), (p) => p.textContent).join(": ") || response.statusText;
  } catch {
    notice.textContent = "The forge did not answer. Try again.";
  } finally {
    form.ariaBusy = null;
  }
  form.append(notice);
  return null;
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} button */
async function comment(form, button) {
  const answer = await send(form, button);
  if (!answer) return;
  const [thread, file] = [answer.querySelector(".thread"), form.closest(".file")];
  if (thread) form.replaceWith(thread);
  else form.reset();
  if (thread && file instanceof HTMLElement) focus(file);
  announce("Sent");
  refresh();
}

/** @param {HTMLButtonElement} button */
async function mark(button) {
  const [form, file, count] = [button.closest("form"), button.closest(".file"), document.getElementById("reviewed-count")];
  const unread = file?.querySelector("[data-lazy] a");
  if (unread instanceof HTMLElement) return unread.click(); // none of its lines has been shown yet
  if (!form || form.ariaBusy || !file || !(await send(form, button))) return;
  const reviewed = !button.value;
  button.value = reviewed ? "yes" : "";
  button.ariaPressed = String(reviewed);
  for (const shown of [file, document.querySelector(`.diff-index [href="#${file.id}"]`)]) shown?.classList.toggle("reviewed", reviewed);
  count?.replaceChildren(String(Number(count.textContent) + (reviewed ? 1 : -1)));
  unfold(file, !reviewed);
  filterFiles();
  if (!reviewed) return /** @type {HTMLElement | null} */ (file.querySelector("[data-reviewed] a"))?.click();
  const next = document.querySelector(`#${file.id} ~ .file:not(.reviewed, [hidden])`);
  if (next instanceof HTMLElement) focus(next);
  (next ?? file).scrollIntoView({ block: next ? "start" : "nearest" });
}

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (!form.matches("[data-send]")) return;
  event.preventDefault();
  if (!form.ariaBusy) comment(form, event.submitter);
});

const newer = document.getElementById("newer");
if (newer) {
  document.addEventListener("bailey:refreshed", () => {
    newer.hidden = document.getElementById("place-title")?.dataset.revision === newer.dataset.revision;
  });
  if (document.getElementById("radar-pending")) refresh();
}

// What is chosen for promotion outlasts the page, since its links and most of its forms cannot carry it.
const review = document.getElementById("review");
if (review instanceof HTMLFormElement) {
  const choices = () => /** @type {HTMLInputElement[]} */ (Array.from(document.querySelectorAll("[form=review]:is(input, select)")));
  /** Accepting what the policy holds is about one head. @param {HTMLInputElement} choice */
  const keyOf = ({ name, value }) => [field(review, "place").value, name, { episode: value, release: field(review, "head").value }[name]].join();
  for (const choice of choices()) {
    const kept = sessionStorage.getItem(keyOf(choice));
    if (kept) Object.assign(choice, JSON.parse(kept));
  }
  addEventListener("pagehide", () => {
    for (const choice of choices()) {
      sessionStorage.setItem(keyOf(choice), JSON.stringify(choice.type === "checkbox" ? { checked: choice.checked } : { value: choice.value }));
    }
  });
}
