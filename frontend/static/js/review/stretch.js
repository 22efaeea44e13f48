// Chooses a stretch of time, by its handles on the timeline, by the playhead or by typing: to trim, to add or to clip.

import { clearFaults, showFault } from "../forms.js";
import { clamp, clock, length, parseClock } from "./format.js";

const ENDS = ["start_s", "end_s"];
const LEAST_S = 0.1;

export class StretchEditor {
  #form = document.querySelector("#stretch");
  #band = document.querySelector(".band");
  #player;
  #timeline;
  #span = null;
  #save;
  #onClose;

  constructor(player, timeline) {
    [this.#player, this.#timeline] = [player, timeline];
    timeline.addEventListener("view", () => this.#place());
    for (const end of ENDS) {
      const [field, handle] = [this.#form.elements[end], this.#band.querySelector(`[data-end=${end}]`)];
      field.onchange = () => this.#typed(end);
      this.#form.querySelector(`[data-end=${end}]`).onclick = () => this.here(end);
      handle.onpointerdown = ({ pointerId }) => handle.setPointerCapture(pointerId);
      handle.onpointermove = ({ pointerId, clientX }) => {
        if (handle.hasPointerCapture(pointerId)) this.#drag(end, timeline.timeAt(clientX));
      };
    }
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    this.#form.querySelector("[data-cancel]").onclick = () => this.close();
  }

  get isOpen() {
    return this.#span !== null;
  }

  /** `save` takes the stretch and whether the overlay is wanted, and gives whether the editor may close. */
  open({ title, action, span: { start_s, end_s }, asksOverlay = false, save, onClose }) {
    this.#onClose?.();
    [this.#save, this.#onClose] = [save, onClose];
    this.#form.querySelector("strong").textContent = title;
    this.#form.querySelector(".primary").textContent = action;
    this.#form.querySelector(".check").hidden = !asksOverlay;
    this.#form.hidden = this.#band.hidden = false;
    this.#set({ start_s, end_s: Math.min(Math.max(end_s, start_s + LEAST_S), this.#player.duration) });
    this.#timeline.reveal(this.#span);
    this.#form.focus();
  }

  close() {
    this.#onClose?.();
    this.#span = null;
    this.#form.hidden = this.#band.hidden = true;
  }

  /** Past the other end, it takes that end along. */
  here(end) {
    if (!this.isOpen) return;
    const { time, duration } = this.#player;
    const span = { ...this.#span, [end]: time };
    const before = this.#span.end_s - this.#span.start_s;
    if (span.end_s <= span.start_s && end === "start_s") span.end_s = Math.min(time + before, duration);
    if (span.end_s <= span.start_s && end === "end_s") span.start_s = Math.max(time - before, 0);
    this.#set(span);
  }

  #drag(end, seconds) {
    const { start_s, end_s } = this.#span;
    const limits = end === "start_s" ? [0, end_s - LEAST_S] : [start_s + LEAST_S, this.#player.duration];
    this.#set({ ...this.#span, [end]: clamp(seconds, ...limits) });
    this.#player.seek(this.#span[end]);
  }

  #typed(end) {
    const seconds = parseClock(this.#form.elements[end].value);
    this.#span = { ...this.#span, [end]: Math.min(seconds, this.#player.duration) };
    if (this.#fault()) return;
    this.#set(this.#span);
    this.#timeline.reveal(this.#span);
    this.#player.seek(this.#span[end]);
  }

  #fault() {
    const { start_s, end_s } = this.#span;
    if (Number.isNaN(start_s + end_s)) return "Write a time as minutes and seconds, such as 12:05.5.";
    return end_s <= start_s && "The end must come after the start.";
  }

  #set(span) {
    this.#span = span;
    clearFaults(this.#form);
    for (const end of ENDS) this.#form.elements[end].value = Number.isNaN(span[end]) ? "" : clock(span[end], true);
    this.#form.querySelector("output").textContent = this.#fault() ? "" : length(span.end_s - span.start_s);
    this.#place();
  }

  #place() {
    if (!this.isOpen || this.#fault()) return;
    const [left, right] = ENDS.map((end) => this.#timeline.placeOf(this.#span[end]));
    this.#band.style.left = `${clamp(left, -0.1, 1.1) * 100}%`;
    this.#band.style.right = `${(1 - clamp(right, -0.1, 1.1)) * 100}%`;
  }

  async #submit() {
    const message = this.#fault();
    if (message) showFault(this.#form, { message });
    else if (await this.#save(this.#span, this.#form.elements.overlay.checked)) this.close();
  }
}
