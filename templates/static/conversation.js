// Shows a model's reply as it is written, until the page has its turn, and keeps the end of a conversation in view.
import { refresh } from "./live.js";
import { morph } from "./morph.js";

/** @typedef {{html: string, calls: string[], began: number, version: string}} Draft */

const wordDelay = 40; // gathers the words of a fast model
const retryDelay = 3000;

/** @param {number} delay */
const pause = (delay) => new Promise((resolve) => setTimeout(resolve, delay));

/** @param {string[]} names @returns {Promise<unknown>} */
const nextOf = (...names) => {
  const heard = new AbortController();
  return new Promise((resolve) => names.forEach((name) => document.addEventListener(name, resolve, heard))).finally(() => heard.abort());
};

/** When the reply that the forge has in hand began, or zero if it has none. */
let current = 0;

/** @param {HTMLElement} conversation @param {HTMLElement} drafts */
async function follow(conversation, drafts) {
  // A hidden tab hangs up, since a browser opens only six connections to a host.
  let request = new AbortController();
  document.addEventListener("visibilitychange", () => request.abort());
  for (let version = ""; ; ) {
    if (document.hidden || !conversation.dataset.reply) {
      await nextOf("visibilitychange", "bailey:refreshed");
      continue;
    }
    request = new AbortController();
    /** @type {Draft | undefined} */
    const draft = await fetch(`${conversation.dataset.reply}?after=${version}`, request).then((response) => response.json()).catch(() => undefined);
    if (draft) {
      version = draft.version;
      show(draft, conversation, drafts);
    }
    await pause(draft || request.signal.aborted ? wordDelay : retryDelay);
  }
}

/** @param {Draft} draft @param {HTMLElement} conversation @param {HTMLElement} drafts */
function show(draft, conversation, drafts) {
  // The reply before it stays until the page has its turn.
  if (current && draft.began !== current) refresh();
  current = draft.began;
  if (!current || current <= Number(conversation.dataset.until)) return;
  drafts.classList.toggle("answering", current > Number(conversation.dataset.sent));
  const next = Object.assign(document.createElement("div"), { id: `draft-${current}`, className: "said prose", innerHTML: draft.html });
  for (const call of draft.calls) {
    next.append(Object.assign(document.createElement("div"), { className: "under-way mono clip", textContent: call }));
  }
  const shown = document.getElementById(next.id);
  if (shown) morph(shown, next);
  else drafts.append(next);
}

/** @param {HTMLElement} conversation @param {HTMLElement} drafts */
function dropRecorded(conversation, drafts) {
  const unrecorded = conversation.dataset.reply && current > Number(conversation.dataset.until);
  for (const draft of Array.from(drafts.children)) {
    if (!unrecorded || draft.id !== `draft-${current}`) draft.remove();
  }
}

/** Scrolls along with a conversation whose end is on the screen, unless it grows because the reader has opened something. @param {HTMLElement} conversation */
function keepEndInView(conversation) {
  let height = conversation.offsetHeight;
  conversation.addEventListener("click", () => (height = Infinity));
  new ResizeObserver(() => {
    const grown = conversation.offsetHeight - height;
    height = conversation.offsetHeight;
    const below = conversation.getBoundingClientRect().bottom + (document.getElementById("latest")?.offsetHeight ?? 0) - innerHeight;
    if (conversation.dataset.reply && grown > 0 && below > 0 && below - grown < 40) scrollBy({ top: below + 16, behavior: "instant" });
  }).observe(conversation);
}

const conversation = document.getElementById("conversation");
const drafts = document.getElementById("drafts");
if (conversation && drafts && document.body.dataset.version) {
  document.addEventListener("bailey:refreshed", () => dropRecorded(conversation, drafts));
  keepEndInView(conversation);
  follow(conversation, drafts);
}
