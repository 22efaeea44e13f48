// The case list: selection, and actions on the selected cases.

import { download } from "./api.js";
import { toast } from "./dialogs.js";
import { find, on } from "./dom.js";
import { pluralize } from "./format.js";
import { searchText } from "./search.js";

const selected = new Set();
const checkboxes = () => [...document.querySelectorAll("[data-case]")];
let lastClicked;

/** Updates the checkboxes. Deselects cases that a filter hides, so that an unseen case is never deleted. */
function updateSelection() {
  const shown = checkboxes().map((box) => box.dataset.case);
  for (const id of selected) if (!shown.includes(id)) selected.delete(id);
  if (!shown.length) return updateActionBar();
  for (const box of checkboxes()) box.checked = selected.has(box.dataset.case);
  find("#all").checked = selected.size === shown.length;
  find("#all").indeterminate = selected.size > 0 && selected.size < shown.length;
  updateActionBar();
}

function updateActionBar() {
  const cases = pluralize(selected.size, "case");
  find("#selection").hidden = !selected.size;
  for (const label of document.querySelectorAll("[data-selected]")) label.textContent = cases;
  for (const source of document.querySelectorAll("[data-on-selection]")) source.dataset.body = JSON.stringify({ cases: [...selected] });
  find("#delete")?.setAttribute("data-confirm", `Delete ${cases} permanently?`);
}

function select(targets, checked) {
  for (const { dataset } of targets) selected[checked ? "add" : "delete"](dataset.case);
  updateSelection();
}

on("click", "[data-case]", (box, { shiftKey }) => {
  const all = checkboxes();
  const ends = [all.indexOf(box), all.findIndex(({ dataset }) => dataset.case === lastClicked)];
  lastClicked = box.dataset.case;
  select(shiftKey && ends[1] >= 0 ? all.slice(Math.min(...ends), Math.max(...ends) + 1) : [box], box.checked);
});
on("click", "#all", ({ checked }) => select(checkboxes(), checked));
on("click", "#none", () => {
  select(checkboxes(), false);
  find("#all").focus();
});
document.addEventListener("refreshed", updateSelection);

on("click", "[data-exports]", async (button) => {
  const rows = button.dataset.exports;
  const filters = new URLSearchParams([...new URLSearchParams(location.search)].filter(([name, value]) => name !== "page" && value));
  const [query, body] = button.closest("#selection") ? ["", { cases: [...selected] }] : [filters, { search: searchText() || undefined }];
  toast("Preparing the CSV…");
  await download(`/api/v1/cases/export/?${query}`, { rows, ...body }, `${rows}.csv`).then(
    () => toast(`Saved ${rows}.csv.`),
    (error) => toast(error.message, { error: true }),
  );
});

on("click", "[data-opens=change]", ({ dataset }) => {
  const form = find("#change form");
  form.dataset.url = dataset.changes;
  for (const name of ["name", "tags"]) form.elements[name].value = form.elements[name].defaultValue = dataset[name];
  form.elements.name.select();
});

on("done", "#analyse form", (form, { detail: { jobs, queued } }) => {
  const skipped = jobs.length - queued;
  toast([queued && `Queued ${pluralize(queued, "case")}.`, skipped && `${pluralize(skipped, "case")} already had this analysis.`].filter(Boolean).join(" "));
});

updateSelection();
