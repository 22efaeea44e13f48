// Edits a time range to trim, add or clip: by dragging its handles, from the playhead, or by typing.

import { clamp, formatClock, formatDuration, parseClock } from "../format.js";
import { clearErrors, showErrors } from "../forms.js";

const ENDS = ["start_s", "end_s"];
const MIN_DURATION_S = 0.1;

export class TimeRangeEditor {
  #form = document.querySelector("#time-range");
  #band = document.querySelector(".band");
  #player;
  #timeline;
  #span = null;
  #save;
  #onClose;

  constructor(player, timeline) {
    [this.#player, this.#timeline] = [player, timeline];
    timeline.addEventListener("view", () => this.#positionBand());
    for (const end of ENDS) {
      const [field, handle] = [this.#form.elements[end], this.#band.querySelector(`[data-end=${end}]`)];
      field.onchange = () => this.#applyTypedTime(end);
      this.#form.querySelector(`[data-end=${end}]`).onclick = () => this.setToPlayhead(end);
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

  /** Opens the editor. `save` is given the range and the overlay choice, and returns whether the editor may close. */
  open({ title, action, span: { start_s, end_s }, asksOverlay = false, save, onClose }) {
    this.#onClose?.();
    [this.#save, this.#onClose] = [save, onClose];
    this.#form.querySelector("strong").textContent = title;
    this.#form.querySelector(".primary").textContent = action;
    this.#form.querySelector(".check").hidden = !asksOverlay;
    this.#form.hidden = this.#band.hidden = false;
    this.#set({ start_s, end_s: Math.min(Math.max(end_s, start_s + MIN_DURATION_S), this.#player.duration) });
    this.#timeline.reveal(this.#span);
    this.#form.focus();
  }

  close() {
    this.#onClose?.();
    this.#span = null;
    this.#form.hidden = this.#band.hidden = true;
  }

  /** Moves one end to the playhead. If that passes the other end, the whole range moves. */
  setToPlayhead(end) {
    if (!this.isOpen) return;
    const { time, duration } = this.#player;
    const span = { ...this.#span, [end]: time };
    const oldDuration = this.#span.end_s - this.#span.start_s;
    if (span.end_s <= span.start_s && end === "start_s") span.end_s = Math.min(time + oldDuration, duration);
    if (span.end_s <= span.start_s && end === "end_s") span.start_s = Math.max(time - oldDuration, 0);
    this.#set(span);
  }

  #drag(end, seconds) {
    const { start_s, end_s } = this.#span;
    const limits = end === "start_s" ? [0, end_s - MIN_DURATION_S] : [start_s + MIN_DURATION_S, this.#player.duration];
    this.#set({ ...this.#span, [end]: clamp(seconds, ...limits) });
    this.#player.seek(this.#span[end]);
  }

  #applyTypedTime(end) {
    const seconds = parseClock(this.#form.elements[end].value);
    this.#span = { ...this.#span, [end]: Math.min(seconds, this.#player.duration) };
    if (this.#validationError()) return;
    this.#set(this.#span);
    this.#timeline.reveal(this.#span);
    this.#player.seek(this.#span[end]);
  }

  #validationError() {
    const { start_s, end_s } = this.#span;
    if (Number.isNaN(start_s + end_s)) return "Write a time as minutes and seconds, such as 12:05.5.";
    return end_s <= start_s && "The end must come after the start.";
  }

  #set(span) {
    this.#span = span;
    clearErrors(this.#form);
    for (const end of ENDS) this.#form.elements[end].value = Number.isNaN(span[end]) ? "" : formatClock(span[end], true);
    this.#form.querySelector("output").textContent = this.#validationError() ? "" : formatDuration(span.end_s - span.start_s);
    this.#positionBand();
  }

  #positionBand() {
    if (!this.isOpen || this.#validationError()) return;
    const [left, right] = ENDS.map((end) => this.#timeline.positionOf(this.#span[end]));
    this.#band.style.left = `${clamp(left, -0.1, 1.1) * 100}%`;
    this.#band.style.right = `${(1 - clamp(right, -0.1, 1.1)) * 100}%`;
  }

  async #submit() {
    const message = this.#validationError();
    if (message) showErrors(this.#form, { message });
    else if (await this.#save(this.#span, this.#form.elements.overlay.checked)) this.close();
  }
}
