// Keeps a list's search text out of its URL: it may name a patient, and URLs stay in proxy logs and browser histories.
//
// The search box has `data-search` and no name. Its text goes to the server in a header of each refresh, and
// history.state keeps it through a reload or Back.

import { on } from "./dom.js";

const input = document.querySelector("input[data-search]");

export const searchText = () => input?.value.toWellFormed().trim() ?? "";
export const searchHeader = () => (input ? { "Trocar-Search": encodeURIComponent(searchText()) } : {});

export function connectSearch(refresh) {
  if (!input) return;
  const saveState = (url) => history.replaceState({ search: input.value }, "", url);
  const url = new URL(location);
  url.searchParams.delete("search"); // a bookmark may have one, which the server has put into the box
  input.value = history.state?.search ?? input.defaultValue;
  saveState(url);
  if (input.value !== input.defaultValue) refresh();

  input.addEventListener("input", () => saveState(location.href));
  on("click", ".pages a", (link, event) => {
    if (!searchText()) return;
    event.preventDefault();
    saveState(link.href);
    refresh().then(() => scrollTo(0, 0));
  });
  // A link to the current URL, such as "Show all cases", would otherwise keep the search.
  on("click", "a[href]", (link, { defaultPrevented }) => {
    if (!defaultPrevented && link.href === location.href) history.replaceState(null, "");
  });
}
