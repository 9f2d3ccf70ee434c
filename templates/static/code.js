// Reading code: marked ranges of lines, a folder's last changes as they are found, and what a document does on a click.
import { parse } from "./diff.js";
import { announce, showCopied } from "./forms.js";

/** The first and the last line of #L3 or #L3-L9. */
function markedRange() {
  const [, from, to = from] = location.hash.match(/^#L(\d+)(?:-L?(\d+))?$/) ?? [];
  return from ? { first: Math.min(+from, +to), last: Math.max(+from, +to) } : undefined;
}

/** @param {boolean} scroll */
function markLines(scroll) {
  const bar = document.getElementById("marked-lines");
  const range = markedRange();
  if (!bar) return;
  // A rendered document has no lines.
  const source = document.querySelector("[data-source]")?.getAttribute("data-source");
  if (range && source) return location.replace(source + location.hash);
  for (const row of document.querySelectorAll("tr[id^=L]")) {
    const line = Number(row.id.slice(1));
    row.classList.toggle("marked", !!range && range.first <= line && line <= range.last);
  }
  bar.hidden = !range || !document.querySelector(".marked");
  if (!range) return;
  if (scroll) document.querySelector(".marked")?.scrollIntoView();
  bar.querySelector("[data-range]")?.replaceChildren(location.hash.slice(1));
  const copy = bar.querySelector("[data-link]");
  copy?.toggleAttribute("hidden", !navigator.clipboard);
  copy?.setAttribute("data-copy", location.origin + copy.getAttribute("data-link") + location.hash);
  const why = bar.querySelector("a[data-why]");
  if (why instanceof HTMLAnchorElement) Object.assign(why, { search: `why=${range.first}`, hash: "why", textContent: `Why line ${range.first}?` });
}

/** A click marks a line without scrolling, and with Shift all lines up to it. @param {HTMLAnchorElement} link @param {boolean} extend */
function pickLine(link, extend) {
  const line = Number(link.textContent);
  const start = extend ? (markedRange()?.first ?? line) : line;
  history.replaceState(null, "", start === line ? `#L${line}` : `#L${Math.min(start, line)}-L${Math.max(start, line)}`);
  document.querySelector("tr:target")?.classList.add("left");
  markLines(false);
}

/** @param {Element} placeholder */
function loadImage(placeholder) {
  const image = Object.assign(new Image(), { referrerPolicy: "no-referrer", alt: placeholder.textContent });
  image.src = placeholder.getAttribute("data-image") ?? "";
  placeholder.replaceWith(image);
}

/** @param {Element} button */
async function copyFile(button) {
  const response = await fetch(button.getAttribute("data-copy-from") ?? "");
  if (!response.ok) return announce("The file could not be read");
  await navigator.clipboard.writeText(await response.text());
  showCopied(button);
}

document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const number = target.closest(".sheet .no a[href^='#L']");
  const image = target.closest("[data-image]");
  const copy = target.closest("[data-copy-from]");
  if (event.ctrlKey || event.metaKey) return;
  if (number || image) event.preventDefault();
  if (number instanceof HTMLAnchorElement) pickLine(number, event.shiftKey);
  if (image) loadImage(image);
  if (copy) copyFile(copy);
});

/** Each answer has what the server has found so far, and says whether there is more. */
async function findLastChanges() {
  const note = document.getElementById("unfinished");
  const address = note?.querySelector("a")?.href;
  if (!note || !address) return;
  const cells = ".entries tbody td:not(:first-child)";
  for (let more = true; more; ) {
    const response = await fetch(address);
    if (!response.ok) return;
    const fresh = parse(await response.text());
    const found = fresh.querySelectorAll(cells);
    document.querySelectorAll(cells).forEach((cell, i) => cell.hasChildNodes() || cell.append(...found[i].childNodes));
    more = !!fresh.getElementById("unfinished");
  }
  note.remove();
}

for (const block of document.querySelectorAll(".document pre:not(.typed)")) {
  const frame = Object.assign(document.createElement("div"), { className: "copyable" });
  const button = Object.assign(document.createElement("button"), { type: "button", className: "quiet small", textContent: "Copy" });
  button.dataset.copy = block.textContent.replace(/\n$/, "");
  block.replaceWith(frame);
  frame.append(block, button);
}
for (const heading of document.querySelectorAll(".document :is(h1, h2, h3, h4, h5, h6)[id]")) {
  heading.append(Object.assign(document.createElement("a"), { className: "own-link", href: `#${heading.id}`, ariaLabel: "Link to this heading" }));
}
// Browsers offer no clipboard to a plain HTTP address.
document.querySelector("[data-copy-from]")?.toggleAttribute("hidden", !navigator.clipboard);
addEventListener("hashchange", () => markLines(true));
markLines(true);
findLastChanges().catch(() => {}); // the note's link is still there
