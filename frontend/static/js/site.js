// Behaviour that all pages share.

import { runAction } from "./actions.js";
import { csrfToken } from "./api.js";
import { showPendingToast, toast } from "./dialogs.js";
import { on } from "./dom.js";
import { showLocalTimes } from "./format.js";
import { clearErrors } from "./forms.js";
import { refresh, startPolling } from "./live.js";

const DEBOUNCE_MS = 250;

on("click", "button[data-url]", (button, event) => {
  event.preventDefault();
  runAction(button);
});
on("submit", "form[data-url]", (form, event) => {
  event.preventDefault();
  runAction(form, event.submitter ?? form);
});
on("formdata", "form[method=post]", (form, { formData }) => formData.set("csrfmiddlewaretoken", csrfToken()));

// A dialog opens with its defaults, never with input that was cancelled. Scripts that fill it in run after this.
on("click", "[data-opens]", ({ dataset }) => {
  const dialog = document.getElementById(dataset.opens);
  if (!dialog.querySelector("[aria-busy]")) dialog.querySelector("form")?.reset();
  clearErrors(dialog);
  dialog.showModal();
});
on("click", "[data-closes]", (button) => button.closest("dialog").close());

on("click", "[data-copies]", async ({ dataset }) => {
  const source = document.getElementById(dataset.copies);
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent); // unavailable on plain HTTP
    toast("Copied.");
  } catch {
    toast("The text is selected: press Ctrl+C to copy it.");
  }
});

// A form with data-filters puts its fields into the URL, and refreshes the live parts.
let debounceTimer;
function applyFilters(form) {
  clearTimeout(debounceTimer);
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim()));
  history.replaceState(history.state, "", query.size ? `?${query}` : location.pathname);
  refresh();
}
on("input", "form[data-filters]", (form) => {
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(applyFilters, DEBOUNCE_MS, form);
});
on("submit", "form[data-filters]", (form, event) => {
  event.preventDefault();
  applyFilters(form);
});

function selectTab(selected) {
  for (const tab of selected.parentElement.querySelectorAll("[role=tab]")) {
    tab.ariaSelected = String(tab === selected);
    tab.tabIndex = tab === selected ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== selected;
  }
}
on("click", "[role=tab]", selectTab);
on("keydown", "[role=tab]", (tab, { key }) => {
  const next = { ArrowLeft: tab.previousElementSibling, ArrowRight: tab.nextElementSibling }[key];
  next?.focus();
  next?.click();
});

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target) || target.closest("a, button")) menu.open = false;
  }
});
on("keydown", ".menu[open]", (menu, { key }) => {
  if (key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

startPolling();
showLocalTimes();
showPendingToast();
