// Selecting cases in the list, and what can be done to a selection.

import { download } from "./api.js";
import { toast } from "./dialogs.js";
import { on } from "./dom.js";
import { searchText } from "./search.js";
import { count } from "./words.js";

const selected = new Set();
const find = (selector) => document.querySelector(selector);
const boxes = () => [...document.querySelectorAll("[data-case]")];
let lastClicked;

/** What a filter has taken out of sight is dropped, so that nothing unseen is ever deleted. */
function showSelection() {
  const shown = boxes().map((box) => box.dataset.case);
  for (const id of selected) if (!shown.includes(id)) selected.delete(id);
  if (!shown.length) return showBar();
  for (const box of boxes()) box.checked = selected.has(box.dataset.case);
  find("#all").checked = selected.size === shown.length;
  find("#all").indeterminate = selected.size > 0 && selected.size < shown.length;
  showBar();
}

function showBar() {
  const cases = count(selected.size, "case");
  find("#selection").hidden = !selected.size;
  for (const words of document.querySelectorAll("[data-selected]")) words.textContent = cases;
  for (const source of document.querySelectorAll("[data-on-selection]")) source.dataset.body = JSON.stringify({ cases: [...selected] });
  find("#delete")?.setAttribute("data-confirm", `Delete ${cases} for good?`);
}

function select(some, chosen) {
  for (const { dataset } of some) selected[chosen ? "add" : "delete"](dataset.case);
  showSelection();
}

on("click", "[data-case]", (box, { shiftKey }) => {
  const all = boxes();
  const ends = [all.indexOf(box), all.findIndex(({ dataset }) => dataset.case === lastClicked)];
  lastClicked = box.dataset.case;
  select(shiftKey && ends[1] >= 0 ? all.slice(Math.min(...ends), Math.max(...ends) + 1) : [box], box.checked);
});
on("click", "#all", ({ checked }) => select(boxes(), checked));
on("click", "#none", () => {
  select(boxes(), false);
  find("#all").focus();
});
document.addEventListener("refreshed", showSelection);

on("click", "[data-exports]", async (button) => {
  const rows = button.dataset.exports;
  const filters = new URLSearchParams([...new URLSearchParams(location.search)].filter(([name, value]) => name !== "page" && value));
  const [query, body] = button.closest("#selection") ? ["", { cases: [...selected] }] : [filters, { search: searchText() || undefined }];
  toast("Making the CSV…");
  await download(`/api/v1/cases/export/?${query}`, { rows, ...body }, `${rows}.csv`).then(
    () => toast(`Saved ${rows}.csv.`),
    (fault) => toast(fault.message, { error: true }),
  );
});

on("click", "[data-opens=change]", ({ dataset }) => {
  const form = find("#change form");
  form.dataset.url = dataset.changes;
  for (const name of ["name", "tags"]) form.elements[name].value = form.elements[name].defaultValue = dataset[name];
  form.elements.name.select();
});

on("done", "#analyse form", (form, { detail: { jobs, queued } }) => {
  const had = jobs.length - queued;
  toast([queued && `Queued ${count(queued, "case")}.`, had && `${count(had, "case")} had this analysis already.`].filter(Boolean).join(" "));
});

showSelection();
