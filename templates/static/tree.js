// The tree beside a diff: it filters the files, and follows the reader. It also keeps their place when the view changes.
import { focus, load } from "./diff.js";
import { onScreen } from "./keys.js";

const index = document.querySelector("#changes .diff-index");
const search = /** @type {HTMLInputElement | null | undefined} */ (index?.querySelector("[type=search]"));
const hideReviewed = /** @type {HTMLInputElement | null | undefined} */ (index?.querySelector("[type=checkbox]"));
const toggle = index?.querySelector(".tree-toggle");

const files = () => /** @type {HTMLElement[]} */ (Array.from(document.querySelectorAll("#changes .file")));

/** @param {Element} file */
const entryOf = (file) => /** @type {HTMLElement | null | undefined} */ (index?.querySelector(`[href="#${file.id}"]`));

/** Hides the files whose paths lack one of the typed words, and those that are reviewed if that is asked for. */
export function filterFiles() {
  const words = search?.value.toLowerCase().split(/\s+/) ?? [];
  const linked = location.hash.startsWith("#thread-") ? document.getElementById(location.hash.slice(1)) : null;
  for (const file of files()) {
    const path = file.dataset.file?.toLowerCase() ?? "";
    file.hidden = !words.every((word) => path.includes(word)) || Boolean(hideReviewed?.checked && file.matches(".reviewed") && !file.contains(linked));
    entryOf(file)?.toggleAttribute("hidden", file.hidden);
  }
  index?.parentElement?.querySelector("[data-no-files]")?.toggleAttribute("hidden", files().some((file) => !file.hidden));
  follow();
}

function follow() {
  const file = files().find(onScreen);
  const [entry, tree] = [file && entryOf(file), index?.querySelector(".tree")];
  if (!entry || !tree || entry.ariaCurrent) return;
  tree.querySelector("[aria-current]")?.removeAttribute("aria-current");
  entry.ariaCurrent = "true";
  reveal(entry);
}

/** Scrolls the tree, and not the page. @param {HTMLElement | null} entry */
function reveal(entry) {
  const tree = entry?.closest(".tree");
  if (!entry || !tree) return;
  const below = entry.offsetTop - tree.scrollTop;
  if (below < 0 || below > tree.clientHeight - entry.offsetHeight) tree.scrollTop = entry.offsetTop - tree.clientHeight / 2;
}

if (index) {
  if (hideReviewed) hideReviewed.checked = sessionStorage.getItem("hide-reviewed") === "true";
  filterFiles();
  addEventListener("scroll", follow, { passive: true });
  index.addEventListener("input", () => {
    if (hideReviewed) sessionStorage.setItem("hide-reviewed", String(hideReviewed.checked));
    filterFiles();
  });
  index.addEventListener("click", ({ target }) => {
    if (!toggle || !(target instanceof Element) || !target.closest(".tree-toggle, a")) return;
    toggle.ariaExpanded = String(toggle.contains(target) && toggle.ariaExpanded !== "true");
    if (toggle.ariaExpanded === "true") reveal(index.querySelector("[aria-current]"));
  });
  search?.addEventListener("keydown", (event) => {
    const read = event.key === "Escape" ? files().find(onScreen) : undefined;
    if (event.key === "Escape") search.value = "";
    else if (event.key !== "Enter") return;
    filterFiles();
    const next = read ?? files().find((file) => !file.hidden);
    if (!next) return;
    focus(next);
    next.scrollIntoView();
  });
}

/** @typedef {{address: string, filter: string, path: string, line: number, top: number}} Spot */

/** The rows of a file that have a line of its new version, which every view shares. @param {Element} file */
const numberedRows = (file) =>
  Array.from(file.querySelectorAll(".diff > tbody > tr"), (row) => ({ row, line: Number(row.querySelectorAll(":scope > .no")[1]?.textContent) })).filter(({ line }) => line);

document.addEventListener("click", (event) => {
  const link = /** @type {Element} */ (event.target).closest(".diff-bar .segments a, #newer a");
  const file = files().find(onScreen);
  if (!(link instanceof HTMLAnchorElement) || !file || event.ctrlKey || event.metaKey) return;
  const { row, line } = numberedRows(file).find(({ row }) => onScreen(row)) ?? { row: file, line: 0 };
  link.hash = ""; // or the browser would scroll there instead
  /** @type {Spot} */
  const spot = { address: link.pathname + link.search, filter: search?.value ?? "", path: file.dataset.file ?? "", line, top: row.getBoundingClientRect().top };
  sessionStorage.setItem("spot", JSON.stringify(spot));
});

/** @param {Spot} spot */
async function returnTo({ filter, path, line, top }) {
  if (search) search.value = filter;
  filterFiles();
  const find = () => files().find((file) => file.dataset.file === path);
  (find() ?? document.getElementById("changes"))?.scrollIntoView();
  const unloaded = find()?.querySelector("[data-lazy] a");
  if (unloaded instanceof HTMLAnchorElement) await load(unloaded);
  const file = find();
  if (!file) return;
  focus(file);
  const row = line ? numberedRows(file).find((numbered) => numbered.line >= line)?.row : undefined;
  if (row) scrollBy(0, row.getBoundingClientRect().top - top);
}

/** @type {Spot | null} */
const spot = JSON.parse(sessionStorage.getItem("spot") ?? "null");
sessionStorage.removeItem("spot");
if (spot?.address === location.pathname + location.search) returnTo(spot).catch(() => {});
