// What the pages of datasets, runs and models need beyond the site's own script.

import { on } from "../dom.js";
import "./zip.js";

on("click", "button.still", (still) => {
  const pictures = [...still.children].map((picture) => Object.assign(picture.cloneNode(), { alt: "" }));
  document.querySelector("#enlarged .still").replaceChildren(...pictures);
});

// Each recipe keeps its changes, so a look at another loses nothing.
on("input", "[data-recipes] textarea", (text) => {
  text.closest("[data-recipes]").querySelector("option:checked").dataset.text = text.value;
});
on("change", "[data-recipes] select", (choice) => {
  choice.closest("[data-recipes]").querySelector("textarea").value = choice.selectedOptions[0].dataset.text;
});

// A dataset's label rules are rows, the last of which is always empty, and are sent as one field.
function readRules(box) {
  const rows = [...box.querySelectorAll(".rule")];
  const rules = rows.map((row) => [row.querySelector("input").value.trim(), row.querySelector("select").value]);
  box.querySelector("[data-json]").value = JSON.stringify(Object.fromEntries(rules.filter(([label]) => label)));
  if (rules.at(-1)[0]) box.appendChild(rows.at(-1).cloneNode(true)).querySelector("input").value = "";
}
on("input", "[data-rules]", readRules);
on("click", "[data-opens=options]", () => {
  // The form has just been reset, which neither removes the rows that were added nor resets a hidden field.
  const box = document.querySelector("[data-rules]");
  [...box.querySelectorAll(".rule")].filter((row) => !row.querySelector("input").value).slice(1).forEach((row) => row.remove());
  readRules(box);
});
