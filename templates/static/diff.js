// Folds the files of a diff, and loads them one by one where their links would lead to another page.
import { unsent } from "./forms.js";
import { currentItem, onScreen } from "./keys.js";

export const partHeaders = { "Bailey-Part": "1" };

/** @param {string} html */
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

/** @param {Element} file @param {boolean} open */
export function unfold(file, open) {
  file.querySelector(".fold")?.setAttribute("aria-expanded", String(open));
  file.classList.toggle("folded", !open);
}

/** Puts a link's file in the place of the one that holds the link. @param {HTMLAnchorElement} link */
export async function load(link) {
  const file = link.closest(".file");
  file?.setAttribute("aria-busy", "true");
  const response = await fetch(link.href, { headers: partHeaders }).finally(() => file?.removeAttribute("aria-busy"));
  const fresh = parse(await response.text()).getElementById(file?.id ?? "");
  if (!file || !fresh) throw new Error("the file did not arrive");
  if (!file.isConnected) return; // another request for it came first
  for (const field of unsent(file)) {
    const typedIn = field.closest(".thread") ?? field;
    const same = typedIn.id && fresh.querySelector(`#${typedIn.id}`);
    if (same) same.replaceWith(typedIn);
    else topOf(fresh).append(typedIn);
  }
  const focused = file.contains(document.activeElement);
  fresh.hidden = file.hasAttribute("hidden");
  replaceInView(file, fresh);
  if (focused) focus(fresh);
}

/**
 * Replaces a file, and keeps the top of the file that is being read where it is on the screen.
 * Left to itself, a browser holds on to the file below instead, and so shows only the end of the one that grew.
 * @param {Element} file
 * @param {Element} fresh
 */
function replaceInView(file, fresh) {
  const read = currentItem() ?? Array.from(document.querySelectorAll(".file")).find(onScreen);
  if (!read) return file.replaceWith(fresh);
  const { style } = document.documentElement;
  const top = read.getBoundingClientRect().top;
  style.overflowAnchor = "none";
  file.replaceWith(fresh);
  scrollBy({ top: (read === file ? fresh : read).getBoundingClientRect().top - top, behavior: "instant" });
  requestAnimationFrame(() => style.removeProperty("overflow-anchor"));
}

/** The container for those threads of a file whose lines are not on the page. @param {Element} file */
export function topOf(file) {
  let top = file.querySelector("div.discussion");
  if (!top) {
    top = Object.assign(document.createElement("div"), { className: "discussion" });
    file.querySelector(".file-body")?.prepend(top);
  }
  return top;
}

/** @param {HTMLElement} file */
export function focus(file) {
  file.tabIndex = -1;
  file.focus({ preventScroll: true });
}

document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const file = target.closest(".file");
  const fold = target.closest(".fold");
  if (file && fold) {
    unfold(file, fold.ariaExpanded !== "true");
    fold.scrollIntoView({ block: "nearest" }); // a file that is folded from its middle would be left above the screen
  }
  const link = target.closest("a[data-part]");
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  load(link).catch(() => location.assign(link.href));
});

// One at a time, and only as the reader comes near, however many files there are.
let loading = Promise.resolve();
const near = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      near.unobserve(target);
      const link = target.querySelector("a");
      if (link) loading = loading.then(() => load(link)).catch(() => {});
    }
  },
  { rootMargin: "400px" },
);
for (const note of document.querySelectorAll("[data-lazy]")) near.observe(note);

// What sticks beneath the bar must know when the bar takes a second row.
const bar = document.querySelector(".diff-bar");
const besideBar = bar?.parentElement?.querySelector(".diff-body");
if (bar && besideBar instanceof HTMLElement) {
  new ResizeObserver(() => {
    const height = getComputedStyle(bar).position === "sticky" ? bar.clientHeight : 0;
    besideBar.style.setProperty("--bar", `${height}px`);
    document.documentElement.style.scrollPaddingTop = `max(4.5rem, ${height}px + 1.25rem)`;
  }).observe(bar);
}
