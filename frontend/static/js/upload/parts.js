// The list of a new case's parts, which can be reordered by dragging or with buttons.

import { element, icon } from "../dom.js";
import { percent, size } from "../words.js";

export class Parts {
  reordered = false;
  #list;
  #onChange;
  #ofItem = new WeakMap();

  /** `onChange` is given the part that was removed, if that was the change. */
  constructor(list, onChange) {
    this.#list = list;
    this.#onChange = onChange;
  }

  /** Each has `file`, `path`, `fingerprint`, the bytes `sent`, and a `refusal` if it cannot be part of a case. */
  get all() {
    return [...this.#list.children].map((item) => this.#ofItem.get(item));
  }

  set all(parts) {
    this.#list.replaceChildren(...parts.map((part) => (part.item ??= this.#item(part))));
    parts.forEach((part) => this.showState(part));
    this.#onChange();
  }

  get usable() {
    return this.all.filter(({ refusal }) => !refusal);
  }

  showState({ item, file, sent, refusal }) {
    const [tone, words] = refusal ? ["error", "Refused"] : sent === file.size ? ["good", "Sent"] : ["info", `${percent(sent / file.size)} sent`];
    Object.assign(item.querySelector(".badge"), { hidden: !sent && !refusal, className: `badge ${tone}`, textContent: words });
    item.querySelector(".fault").textContent = refusal ?? "";
  }

  #item(part) {
    const { file, path } = part;
    const button = (symbol, label, onclick) =>
      element("button", { type: "button", class: "quiet small square", "aria-label": label, title: label, onclick }, icon(symbol));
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
        element("small", { class: "fault" }),
      ),
      element("span", { class: "badge" }),
      element("small", { class: "muted number" }, size(file.size)),
      button("up", `Move ${file.name} up`, () => this.#move(item, -1)),
      button("down", `Move ${file.name} down`, () => this.#move(item, 1)),
      button("close", `Remove ${file.name}`, remove),
    );
    this.#ofItem.set(item, part);
    return item;
  }

  /** It is the neighbour that moves, so the item keeps the focus and the pointer. */
  #move(item, step) {
    const neighbour = step < 0 ? item.previousElementSibling : item.nextElementSibling;
    if (!neighbour) return;
    item[step < 0 ? "after" : "before"](neighbour);
    this.reordered = true;
    const { length } = this.#list.children;
    const place = [...this.#list.children].indexOf(item) + 1;
    document.querySelector("#moved").textContent = `${this.#ofItem.get(item).file.name} is now part ${place} of ${length}.`;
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
