// A form with data-filter="ID" shows its results in the element with that ID while one types.
// With data-open-first, Enter opens the first of them.
import { parse } from "./diff.js";

let underWay = new AbortController();

/** @param {HTMLFormElement} form */
async function filter(form) {
  underWay.abort();
  underWay = new AbortController();
  const address = new URL(location.href);
  address.search = new URLSearchParams(Array.from(new FormData(form), ([name, value]) => [name, String(value)])).toString();
  const id = form.dataset.filter ?? "";
  const response = await fetch(address, { signal: underWay.signal });
  const fresh = parse(await response.text()).getElementById(id);
  if (!fresh) throw new Error("the results did not arrive");
  document.getElementById(id)?.replaceWith(fresh);
  history.replaceState(null, "", address);
  return fresh;
}

for (const form of document.querySelectorAll("form[data-filter]")) {
  if (!(form instanceof HTMLFormElement)) continue;
  form.addEventListener("input", () => filter(form).catch(() => {})); // Enter still sends the form
  if (!form.hasAttribute("data-open-first")) continue;
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    filter(form).then((results) => results.querySelector("a")?.click(), (error) => error.name === "AbortError" || form.submit());
  });
}
