// DOM helpers. Strings become text nodes, so a user's text is never parsed as markup.

const SVG = "http://www.w3.org/2000/svg";

export const find = (selector) => document.querySelector(selector);

/** Creates an element, as in `element("a", { href, onclick }, "text", child)`. Skips false, null and undefined. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  const isPresent = (value) => value !== false && value !== null && value !== undefined;
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (isPresent(value)) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.filter(isPresent));
  return node;
}

/** Creates an icon from parts/icons.html. */
export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `#icon-${name}`);
  return svg;
}

/** Adds a delegated event listener, which also serves elements that are added later. */
export function on(type, selector, handler) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) handler(target, event);
  });
}
