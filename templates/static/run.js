// Follows a run's output, and loads a step's output and diff when it is opened.

/** @typedef {{text: string, next: number, done: boolean, more: boolean}} LogPart */

const pollDelay = 700;
const maxShown = 1 << 20; // characters; the start of a longer log is dropped

/** @param {HTMLElement} log */
async function follow(log) {
  let next = Number(log.dataset.next);
  let done = "done" in log.dataset;
  for (let more = true; ; ) {
    if (!more) await new Promise((resolve) => setTimeout(resolve, pollDelay));
    more = false;
    const attempt = document.getElementById("run-state")?.dataset.attempt;
    if (attempt !== log.dataset.attempt) {
      [log.dataset.attempt, next, done] = [attempt, 0, false];
      log.replaceChildren();
    }
    if (done || document.hidden) continue;
    const part = await fetchPart(`${log.dataset.log}?from=${next}`);
    if (!part) continue;
    ({ next, done, more } = part);
    if (part.text) append(log, part.text);
  }
}

/**
 * @param {string} url
 * @returns {Promise<LogPart | undefined>} nothing while the forge is away
 */
function fetchPart(url) {
  return fetch(url).then((response) => response.json()).catch(() => undefined);
}

/** @param {HTMLElement} log @param {string} text */
function append(log, text) {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  log.append(text);
  let excess = (log.textContent ?? "").length - maxShown;
  for (; excess > 0 && log.firstChild; log.firstChild.remove()) excess -= (log.firstChild.textContent ?? "").length;
  if (atEnd) log.scrollTop = log.scrollHeight;
}

/** @param {HTMLDetailsElement} step */
async function load(step) {
  const body = step.querySelector(".step-body");
  if (!step.open || !step.dataset.load || body?.querySelector("[data-loadable]")) return;
  const page = await fetch(step.dataset.load).then((response) => response.text()).catch(() => "");
  const content = new DOMParser().parseFromString(page, "text/html").querySelector("[data-loadable]");
  if (content) body?.replaceChildren(content);
}

const log = document.querySelector("[data-log]");
if (log instanceof HTMLElement) {
  log.scrollTop = log.scrollHeight;
  follow(log);
}
document.addEventListener("toggle", ({ target }) => target instanceof HTMLDetailsElement && load(target), true);
