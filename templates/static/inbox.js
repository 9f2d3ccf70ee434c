// Counts what is selected in the inbox, and selects a whole group.

const form = document.querySelector("form.inbox");
/** @param {string} selector */
const boxes = (selector) => /** @type {HTMLInputElement[]} */ (Array.from(form?.querySelectorAll(selector) ?? []));
/** @param {HTMLInputElement} all */
const groupOf = (all) => boxes(`[data-of="${all.dataset.all}"]`);

function count() {
  const selected = boxes("[name=item]:checked").length;
  const status = document.getElementById("selected");
  const text = selected ? `${selected} selected` : "Nothing is selected";
  if (status && status.textContent !== text) status.textContent = text;
  for (const button of boxes("button[name=decision]")) button.disabled = !selected;
  for (const all of boxes("[data-all]")) {
    all.checked = groupOf(all).every((box) => box.checked);
    all.indeterminate = !all.checked && groupOf(all).some((box) => box.checked);
  }
}

if (form) {
  form.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLInputElement && target.dataset.all) {
      for (const box of groupOf(target)) box.checked = target.checked;
    }
    count();
  });
  document.addEventListener("bailey:refreshed", count);
  addEventListener("pageshow", count);
  count();
}
