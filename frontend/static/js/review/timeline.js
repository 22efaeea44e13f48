// The timeline's visible window and its pointer input. It dispatches "view" when the window moves.

import { GAP_LABELS, clamp, formatClock, formatShare } from "../format.js";
import { LANES, paint, pointIndexAt } from "./paint.js";

const MIN_SPAN_S = 2;
const CLICK_PX = 4; // a press that moves less is a click
const HIT_RADIUS_PX = 6;

export class Timeline extends EventTarget {
  start = 0;
  points = null;
  #root;
  #canvas;
  #page;
  #player;
  #review;
  #pointers = new Map();
  #drag = null;
  #animationFrame = null;
  #previousTime = 0;

  constructor(root, page, player, review) {
    super();
    [this.#root, this.#page, this.#player, this.#review] = [root, page, player, review];
    this.span = page.duration;
    const canvas = (this.#canvas = root.querySelector("canvas"));
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = (event) => this.#release(event);
    canvas.onpointerleave = () => (root.querySelector(".readout").hidden = true);
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    player.addEventListener("time", () => this.#followPlayhead());
    review.addEventListener("change", () => this.draw());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(canvas);
    document.fonts.ready.then(() => this.draw());
  }

  /** Returns the position of a time, as a fraction of the width. */
  positionOf(seconds) {
    return (seconds - this.start) / this.span;
  }

  timeAt(clientX) {
    const { left, width } = this.#canvas.getBoundingClientRect();
    return clamp(this.start + ((clientX - left) / width) * this.span, 0, this.#page.duration);
  }

  setWindow(start, span = this.span) {
    this.span = this.#clampSpan(span);
    this.start = clamp(start, 0, this.#page.duration - this.span);
    this.draw();
  }

  /** Zooms by a factor, keeping the time `anchor` at the same position. */
  zoom(factor, anchor = clamp(this.#player.time, this.start, this.start + this.span)) {
    const span = this.#clampSpan(this.span / factor);
    this.setWindow(anchor - this.positionOf(anchor) * span, span);
  }

  /** Pans and zooms, if needed, so that a time range is in view and wide enough to edit. */
  reveal({ start_s, end_s }) {
    const length = end_s - start_s;
    if (this.positionOf(start_s) >= 0 && this.positionOf(end_s) <= 1 && length > this.span / 12) return;
    const span = Math.max(3 * length, 20);
    this.setWindow((start_s + end_s - span) / 2, span);
  }

  draw() {
    this.#animationFrame ??= requestAnimationFrame(() => {
      this.#animationFrame = null;
      const { start, span, points } = this;
      const { duration, gaps, sightings } = this.#page;
      const { entries, selected } = this.#review;
      paint(this.#canvas, { start, span, duration, points, gaps, sightings, entries, selected });
      this.#canvas.classList.toggle("zoomed", span < duration);
      this.#placePlayhead();
      this.dispatchEvent(new Event("view"));
    });
  }

  #clampSpan(span) {
    return Math.min(Math.max(span, MIN_SPAN_S), this.#page.duration);
  }

  #inView(seconds) {
    return Math.abs(this.positionOf(seconds) - 0.5) <= 0.5;
  }

  /** Keeps the playhead in view, unless the user has panned away during playback. */
  #followPlayhead() {
    const { time, playing } = this.#player;
    const jumped = !playing || Math.abs(time - this.#previousTime) > 1;
    if (!this.#inView(time) && !this.#drag && time !== this.#previousTime && (jumped || this.#inView(this.#previousTime))) {
      this.setWindow(time - this.span * (jumped ? 0.5 : 0.1));
    }
    this.#previousTime = time;
    this.#placePlayhead();
  }

  #placePlayhead() {
    const playhead = this.#root.querySelector(".playhead");
    playhead.hidden = !this.#inView(this.#player.time);
    playhead.style.translate = `${this.positionOf(this.#player.time) * this.#canvas.clientWidth}px`;
  }

  #press({ button, pointerId, clientX, offsetX, offsetY }) {
    if (button) return;
    this.#canvas.setPointerCapture(pointerId);
    this.#pointers.set(pointerId, clientX);
    const zoomed = this.span < this.#page.duration;
    const atPlayhead = Math.abs(this.positionOf(this.#player.time) * this.#canvas.clientWidth - offsetX) < HIT_RADIUS_PX;
    let mode = !zoomed || atPlayhead || offsetY < LANES.blood[0] ? "scrub" : "pan";
    if (zoomed && offsetY > LANES.whole[0] - HIT_RADIUS_PX) mode = "slide";
    this.#drag = { mode, from: clientX, moved: mode === "slide" || this.#pointers.size > 1 };
    if (mode === "slide") this.#dragOverview(offsetX);
  }

  #move({ pointerId, clientX, offsetX }) {
    this.#showTooltip(clientX);
    const last = this.#pointers.get(pointerId);
    if (last === undefined || !(this.#drag.moved ||= Math.abs(clientX - this.#drag.from) > CLICK_PX)) return;
    const other = [...this.#pointers].find(([id]) => id !== pointerId)?.[1];
    this.#pointers.set(pointerId, clientX);
    if (other !== undefined) this.zoom((Math.abs(clientX - other) + 1) / (Math.abs(last - other) + 1), this.timeAt(other));
    else if (this.#drag.mode === "scrub") this.#player.seek(this.timeAt(clientX));
    else if (this.#drag.mode === "slide") this.#dragOverview(offsetX);
    else this.setWindow(this.start - ((clientX - last) / this.#canvas.clientWidth) * this.span);
  }

  #release({ type, pointerId, clientX, offsetY }) {
    if (!this.#pointers.delete(pointerId) || this.#pointers.size) return;
    const clicked = type === "pointerup" && !this.#drag.moved;
    this.#drag = null;
    if (clicked) this.#click(this.timeAt(clientX), offsetY);
  }

  /** Seeks to a click, and selects the episode there. A click on a very narrow mark seeks to its start. */
  #click(seconds, y) {
    const tolerance = (HIT_RADIUS_PX / this.#canvas.clientWidth) * this.span;
    const isInLane = ([top, height]) => Math.abs(y - top - height / 2) <= height / 2 + 2;
    const marks = isInLane(LANES.episodes) ? this.#review.entries : isInLane(LANES.sightings) ? this.#page.sightings : [];
    const distance = ({ start_s, end_s }) => Math.max(start_s - seconds, seconds - end_s, 0);
    const [mark] = marks.filter((one) => distance(one) <= tolerance).sort((one, other) => distance(one) - distance(other));
    const narrow = mark && (distance(mark) || mark.end_s - mark.start_s < 4 * tolerance);
    this.#player.seek(narrow ? mark.start_s : seconds);
    if (mark && isInLane(LANES.episodes)) this.#review.select(mark);
  }

  #dragOverview(x) {
    this.setWindow((x / this.#canvas.clientWidth) * this.#page.duration - this.span / 2);
  }

  #wheel(event) {
    const [dx, dy] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
    if (this.span === this.#page.duration && dy >= 0 && !event.ctrlKey) return; // the page scrolls
    event.preventDefault();
    if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) {
      this.setWindow(this.start + ((dx || dy) / this.#canvas.clientWidth) * this.span);
    } else {
      this.zoom(2 ** (-dy / (event.ctrlKey ? 80 : 240)), this.timeAt(event.clientX)); // with Ctrl it is a pinch
    }
  }

  #showTooltip(clientX) {
    const seconds = this.timeAt(clientX);
    const gap = this.#page.gaps.find(({ start_s, end_s }) => start_s <= seconds && seconds < end_s);
    const labels = [formatClock(seconds, this.span < 300)];
    if (gap) labels.push(GAP_LABELS[gap.status]);
    else if (this.points) {
      const point = pointIndexAt(this.points, seconds);
      const count = this.points.instruments[point];
      labels.push(`blood ${formatShare(this.points.blood_high[point])}`);
      if (count !== null) labels.push(`${Math.round(count)} instrument${Math.round(count) === 1 ? "" : "s"}`);
    }
    const readout = Object.assign(this.#root.querySelector(".readout"), { hidden: false, textContent: labels.join(" · ") });
    const maxLeft = this.#canvas.clientWidth - readout.offsetWidth;
    readout.style.translate = `${clamp(this.positionOf(seconds) * this.#canvas.clientWidth - readout.offsetWidth / 2, 0, maxLeft)}px`;
  }
}
