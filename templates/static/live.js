// Keeps each element marked data-live (it needs an id) as the server would render it now.
// The document hears "bailey:refreshed" after each update.
import { morph } from "./morph.js";

const retryDelay = 3000;
let version = document.body.dataset.version;
let refreshing = false;
let outdated = false;
/** @type {EventSource | undefined} */
let changes;

/** Fetches the page again: one request at a time, with a pause as long as the last one took. */
export async function refresh() {
  outdated = true;
  if (refreshing) return;
  refreshing = true;
  while (outdated && !document.hidden) {
    outdated = false;
    const started = performance.now();
    let rest = retryDelay;
    try {
      await update();
      rest = performance.now() - started;
    } catch {
      outdated = true;
    }
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
  refreshing = false;
}

/** @param {Document} page */
const stateOf = (page) => page.querySelector("[data-state]")?.getAttribute("data-state");

async function update() {
  // A form that is on its way may have removed what this page shows, and its answer will replace the page.
  if (document.querySelector("form[aria-busy]:not([data-send], [data-mark])")) throw new Error("the page is being left");
  const address = document.querySelector("[data-address]")?.getAttribute("data-address") ?? location.href;
  const response = await fetch(address, { headers: { "Bailey-Refresh": "1" } });
  if (response.status >= 500) throw new Error(response.statusText);
  warn(!response.ok);
  if (!response.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  // What a form's message said, such as that a run is cancelled, may no longer be so.
  if (stateOf(fresh) !== stateOf(document)) document.getElementById("flash")?.remove();
  for (const region of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(region.id);
    if (next) morph(region, next);
  }
  document.title = fresh.title;
  document.dispatchEvent(new Event("bailey:refreshed"));
}

// A hidden tab hangs up, since a browser opens only six connections to a host.
function listen() {
  changes?.close();
  if (document.hidden || !document.querySelector("[data-live]")) return;
  changes = new EventSource(`/-/changes?since=${version}`);
  changes.onmessage = (event) => {
    version = event.lastEventId;
    refresh();
  };
  changes.onopen = () => warn(false);
  changes.onerror = () => {
    warn(true);
    // The browser gives up by itself at a proxy's error page, and once the session has ended.
    if (changes?.readyState === EventSource.CLOSED) setTimeout(listen, retryDelay);
  };
  if (outdated) refresh();
}

/** @param {boolean} cutOff */
function warn(cutOff) {
  document.getElementById("cut-off")?.toggleAttribute("hidden", !cutOff);
}

if (version) {
  document.addEventListener("visibilitychange", listen);
  addEventListener("pagehide", () => changes?.close());
  addEventListener("pageshow", (event) => event.persisted && listen());
  listen();
}
