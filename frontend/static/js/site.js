// What every page does with no script of its own.

import { act } from "./actions.js";
import { csrfToken } from "./api.js";
import { showKeptToast, toast } from "./dialogs.js";
import { on } from "./dom.js";
import { clearFaults } from "./forms.js";
import { keepLive, refresh } from "./live.js";
import { showLocalTimes } from "./words.js";

const TYPING_MS = 250;

on("click", "button[data-url]", (button, event) => {
  event.preventDefault();
  act(button);
});
on("submit", "form[data-url]", (form, event) => {
  event.preventDefault();
  act(form, event.submitter ?? form);
});
on("formdata", "form[method=post]", (form, { formData }) => formData.set("csrfmiddlewaretoken", csrfToken()));

// A dialog opens with its defaults, never with input that was cancelled. Scripts that fill it in run after this.
on("click", "[data-opens]", ({ dataset }) => {
  const dialog = document.getElementById(dataset.opens);
  if (!dialog.querySelector("[aria-busy]")) dialog.querySelector("form")?.reset();
  clearFaults(dialog);
  dialog.showModal();
});
on("click", "[data-closes]", (button) => button.closest("dialog").close());

on("click", "[data-copies]", async ({ dataset }) => {
  const source = document.getElementById(dataset.copies);
  getSelection().selectAllChildren(source);
  try {
    await navigator.clipboard.writeText(source.textContent); // which plain HTTP does not have
    toast("Copied.");
  } catch {
    toast("It is selected: press Ctrl+C to copy it.");
  }
});

// A form with data-filters puts its fields into the address, and refreshes the live parts.
let typing;
function filter(form) {
  clearTimeout(typing);
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim()));
  history.replaceState(history.state, "", query.size ? `?${query}` : location.pathname);
  refresh();
}
on("input", "form[data-filters]", (form) => {
  clearTimeout(typing);
  typing = setTimeout(filter, TYPING_MS, form);
});
on("submit", "form[data-filters]", (form, event) => {
  event.preventDefault();
  filter(form);
});

function chooseTab(chosen) {
  for (const tab of chosen.parentElement.querySelectorAll("[role=tab]")) {
    tab.ariaSelected = String(tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
}
on("click", "[role=tab]", chooseTab);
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

keepLive();
showLocalTimes();
showKeptToast();
