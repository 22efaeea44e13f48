// Builds elements. Strings become text, so a user's words are never read as markup.

const SVG = "http://www.w3.org/2000/svg";

/** `element("a", { href, class: "name", onclick }, "text", child)`. False, null and undefined are left out. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  const given = (value) => value !== false && value !== null && value !== undefined;
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name.slice(2), value);
    else if (given(value)) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...children.filter(given));
  return made;
}

/** One of parts/icons.html. */
export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `#icon-${name}`);
  return svg;
}

/** Listens on the whole page, so that it also serves elements that come later. */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  });
}
