// Behaviour of the dataset, training and model pages.

import { on } from "../dom.js";
import "./zip.js";

on("click", "button.still", (still) => {
  const images = [...still.children].map((image) => Object.assign(image.cloneNode(), { alt: "" }));
  document.querySelector("#enlarged .still").replaceChildren(...images);
});

// Edits are kept per recipe, so that switching to another recipe loses nothing.
on("input", "[data-recipes] textarea", (text) => {
  text.closest("[data-recipes]").querySelector("option:checked").dataset.text = text.value;
});
on("change", "[data-recipes] select", (choice) => {
  choice.closest("[data-recipes]").querySelector("textarea").value = choice.selectedOptions[0].dataset.text;
});

// Copies a dataset's label rules into their hidden JSON field, and keeps one empty row at the end.
function syncRules(box) {
  const rows = [...box.querySelectorAll(".rule")];
  const rules = rows.map((row) => [row.querySelector("input").value.trim(), row.querySelector("select").value]);
  box.querySelector("[data-json]").value = JSON.stringify(Object.fromEntries(rules.filter(([label]) => label)));
  if (rules.at(-1)[0]) box.appendChild(rows.at(-1).cloneNode(true)).querySelector("input").value = "";
}
on("input", "[data-rules]", syncRules);
on("click", "[data-opens=options]", () => {
  // The form has just been reset, which neither removes the rows that were added nor resets a hidden field.
  const box = document.querySelector("[data-rules]");
  [...box.querySelectorAll(".rule")].filter((row) => !row.querySelector("input").value).slice(1).forEach((row) => row.remove());
  syncRules(box);
});
