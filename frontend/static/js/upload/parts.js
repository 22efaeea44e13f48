// The list of a new case's parts, which can be reordered by dragging or with buttons.

import { element, icon } from "../dom.js";
import { formatPercent, formatSize } from "../format.js";

export class PartList {
  reordered = false;
  #list;
  #onChange;
  #partsByItem = new WeakMap();

  /** `onChange` is called after every change, with the removed part if there is one. */
  constructor(list, onChange) {
    this.#list = list;
    this.#onChange = onChange;
  }

  /** The parts, in order. Each has `file`, `path`, `fingerprint`, the bytes `sent`, and a `refusal` if it cannot be used. */
  get all() {
    return [...this.#list.children].map((item) => this.#partsByItem.get(item));
  }

  set all(parts) {
    this.#list.replaceChildren(...parts.map((part) => (part.item ??= this.#createItem(part))));
    parts.forEach((part) => this.showState(part));
    this.#onChange();
  }

  get usable() {
    return this.all.filter(({ refusal }) => !refusal);
  }

  showState({ item, file, sent, refusal }) {
    const [tone, label] = refusal ? ["error", "Refused"] : sent === file.size ? ["good", "Sent"] : ["info", `${formatPercent(sent / file.size)} sent`];
    Object.assign(item.querySelector(".badge"), { hidden: !sent && !refusal, className: `badge ${tone}`, textContent: label });
    item.querySelector(".error-text").textContent = refusal ?? "";
  }

  #createItem(part) {
    const { file, path } = part;
    const button = (iconName, label, onclick) =>
      element("button", { type: "button", class: "quiet small square", "aria-label": label, title: label, onclick }, icon(iconName));
    const remove = () => {
      (item.nextElementSibling ?? item.previousElementSibling)?.lastChild.focus();
      item.remove();
      this.#onChange(part);
    };
    const item = element(
      "li",
      {},
      element("span", { class: "grip", onpointerdown: (event) => this.#drag(item, event) }, icon("grip")),
      element(
        "span",
        { class: "grow" },
        element("span", { class: "name" }, file.name),
        element("small", { class: "muted" }, path.slice(0, -file.name.length)),
        element("small", { class: "error-text" }),
      ),
      element("span", { class: "badge" }),
      element("small", { class: "muted number" }, formatSize(file.size)),
      button("up", `Move ${file.name} up`, () => this.#move(item, -1)),
      button("down", `Move ${file.name} down`, () => this.#move(item, 1)),
      button("close", `Remove ${file.name}`, remove),
    );
    this.#partsByItem.set(item, part);
    return item;
  }

  /** Moves an item by one place. Its neighbour is moved instead, so that the item keeps the focus and pointer capture. */
  #move(item, step) {
    const neighbour = step < 0 ? item.previousElementSibling : item.nextElementSibling;
    if (!neighbour) return;
    item[step < 0 ? "after" : "before"](neighbour);
    this.reordered = true;
    const { length } = this.#list.children;
    const position = [...this.#list.children].indexOf(item) + 1;
    document.querySelector("#moved").textContent = `${this.#partsByItem.get(item).file.name} is now part ${position} of ${length}.`;
    this.#onChange();
  }

  #drag(item, event) {
    if (item.closest(":disabled")) return;
    const grip = event.currentTarget;
    const middle = (other) => other && other.getBoundingClientRect().top + other.offsetHeight / 2;
    event.preventDefault();
    grip.setPointerCapture(event.pointerId);
    item.classList.add("dragged");
    grip.onpointermove = ({ clientY }) => {
      while (item.previousElementSibling && clientY <= middle(item.previousElementSibling) + 1) this.#move(item, -1);
      while (item.nextElementSibling && clientY >= middle(item.nextElementSibling) - 1) this.#move(item, 1);
    };
    grip.onlostpointercapture = () => {
      grip.onpointermove = null;
      item.classList.remove("dragged");
    };
  }
}
