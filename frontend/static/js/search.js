// Keeps a list's search text out of its URL: it may name a patient, and URLs stay in proxy logs and browser histories.
//
// The search box has `data-search` and no name. Its text goes to the server in a header of each refresh, and
// history.state keeps it through a reload or Back.

import { on } from "./dom.js";

const box = document.querySelector("input[data-search]");

export const searchText = () => box?.value.toWellFormed().trim() ?? "";
export const searchHeader = () => (box ? { "Trocar-Search": encodeURIComponent(searchText()) } : {});

export function keepSearch(refresh) {
  if (!box) return;
  const remember = (url) => history.replaceState({ search: box.value }, "", url);
  const url = new URL(location);
  url.searchParams.delete("search"); // a bookmark may have one, which the server has put into the box
  box.value = history.state?.search ?? box.defaultValue;
  remember(url);
  if (box.value !== box.defaultValue) refresh();

  box.addEventListener("input", () => remember(location.href));
  on("click", ".pages a", (link, event) => {
    if (!searchText()) return;
    event.preventDefault();
    remember(link.href);
    refresh().then(() => scrollTo(0, 0));
  });
  // A link to this very URL, such as "Show all cases", would otherwise keep the state.
  on("click", "a[href]", (link, { defaultPrevented }) => {
    if (!defaultPrevented && link.href === location.href) history.replaceState(null, "");
  });
}
