// The window of time that the timeline shows, and what the pointer does on it. It sends "view" when the window moves.

import { GAPS, clamp, clock, share } from "./format.js";
import { LANES, paint, pointAt } from "./paint.js";

const LEAST_SPAN_S = 2;
const CLICK_PX = 4; // a press that moves less is a click
const REACH_PX = 6;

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
  #frame = null;
  #before = 0;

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
    player.addEventListener("time", () => this.#follow());
    review.addEventListener("change", () => this.draw());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(canvas);
    document.fonts.ready.then(() => this.draw());
  }

  /** A moment's place, as a share of the width. */
  placeOf(seconds) {
    return (seconds - this.start) / this.span;
  }

  timeAt(clientX) {
    const { left, width } = this.#canvas.getBoundingClientRect();
    return clamp(this.start + ((clientX - left) / width) * this.span, 0, this.#page.duration);
  }

  look(start, span = this.span) {
    this.span = this.#allowed(span);
    this.start = clamp(start, 0, this.#page.duration - this.span);
    this.draw();
  }

  /** `around` stays where it is on the screen. */
  zoom(factor, around = clamp(this.#player.time, this.start, this.start + this.span)) {
    const span = this.#allowed(this.span / factor);
    this.look(around - this.placeOf(around) * span, span);
  }

  /** Makes sure that a stretch is in view, and wide enough to work on. */
  reveal({ start_s, end_s }) {
    const length = end_s - start_s;
    if (this.placeOf(start_s) >= 0 && this.placeOf(end_s) <= 1 && length > this.span / 12) return;
    const span = Math.max(3 * length, 20);
    this.look((start_s + end_s - span) / 2, span);
  }

  draw() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      const { start, span, points } = this;
      const { duration, gaps, sightings } = this.#page;
      const { entries, selected } = this.#review;
      paint(this.#canvas, { start, span, duration, points, gaps, sightings, entries, selected });
      this.#canvas.classList.toggle("zoomed", span < duration);
      this.#placePlayhead();
      this.dispatchEvent(new Event("view"));
    });
  }

  #allowed(span) {
    return Math.min(Math.max(span, LEAST_SPAN_S), this.#page.duration);
  }

  #inView(seconds) {
    return Math.abs(this.placeOf(seconds) - 0.5) <= 0.5;
  }

  /** The window goes with the video, unless the person has moved it away while it plays. */
  #follow() {
    const { time, playing } = this.#player;
    const jumped = !playing || Math.abs(time - this.#before) > 1;
    if (!this.#inView(time) && !this.#drag && time !== this.#before && (jumped || this.#inView(this.#before))) {
      this.look(time - this.span * (jumped ? 0.5 : 0.1));
    }
    this.#before = time;
    this.#placePlayhead();
  }

  #placePlayhead() {
    const playhead = this.#root.querySelector(".playhead");
    playhead.hidden = !this.#inView(this.#player.time);
    playhead.style.translate = `${this.placeOf(this.#player.time) * this.#canvas.clientWidth}px`;
  }

  #press({ button, pointerId, clientX, offsetX, offsetY }) {
    if (button) return;
    this.#canvas.setPointerCapture(pointerId);
    this.#pointers.set(pointerId, clientX);
    const zoomed = this.span < this.#page.duration;
    const atPlayhead = Math.abs(this.placeOf(this.#player.time) * this.#canvas.clientWidth - offsetX) < REACH_PX;
    let does = !zoomed || atPlayhead || offsetY < LANES.blood[0] ? "scrub" : "pan";
    if (zoomed && offsetY > LANES.whole[0] - REACH_PX) does = "slide";
    this.#drag = { does, from: clientX, moved: does === "slide" || this.#pointers.size > 1 };
    if (does === "slide") this.#slide(offsetX);
  }

  #move({ pointerId, clientX, offsetX }) {
    this.#readOut(clientX);
    const last = this.#pointers.get(pointerId);
    if (last === undefined || !(this.#drag.moved ||= Math.abs(clientX - this.#drag.from) > CLICK_PX)) return;
    const other = [...this.#pointers].find(([id]) => id !== pointerId)?.[1];
    this.#pointers.set(pointerId, clientX);
    if (other !== undefined) this.zoom((Math.abs(clientX - other) + 1) / (Math.abs(last - other) + 1), this.timeAt(other));
    else if (this.#drag.does === "scrub") this.#player.seek(this.timeAt(clientX));
    else if (this.#drag.does === "slide") this.#slide(offsetX);
    else this.look(this.start - ((clientX - last) / this.#canvas.clientWidth) * this.span);
  }

  #release({ type, pointerId, clientX, offsetY }) {
    if (!this.#pointers.delete(pointerId) || this.#pointers.size) return;
    const clicked = type === "pointerup" && !this.#drag.moved;
    this.#drag = null;
    if (clicked) this.#click(this.timeAt(clientX), offsetY);
  }

  /** On a mark that is too narrow to aim within, a click goes to its start. */
  #click(seconds, y) {
    const reach = (REACH_PX / this.#canvas.clientWidth) * this.span;
    const within = ([top, height]) => Math.abs(y - top - height / 2) <= height / 2 + 2;
    const marks = within(LANES.episodes) ? this.#review.entries : within(LANES.sightings) ? this.#page.sightings : [];
    const distance = ({ start_s, end_s }) => Math.max(start_s - seconds, seconds - end_s, 0);
    const [mark] = marks.filter((one) => distance(one) <= reach).sort((one, other) => distance(one) - distance(other));
    const narrow = mark && (distance(mark) || mark.end_s - mark.start_s < 4 * reach);
    this.#player.seek(narrow ? mark.start_s : seconds);
    if (mark && within(LANES.episodes)) this.#review.select(mark);
  }

  #slide(x) {
    this.look((x / this.#canvas.clientWidth) * this.#page.duration - this.span / 2);
  }

  #wheel(event) {
    const [across, down] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
    if (this.span === this.#page.duration && down >= 0 && !event.ctrlKey) return; // the page scrolls
    event.preventDefault();
    if (event.shiftKey || Math.abs(across) > Math.abs(down)) {
      this.look(this.start + ((across || down) / this.#canvas.clientWidth) * this.span);
    } else {
      this.zoom(2 ** (-down / (event.ctrlKey ? 80 : 240)), this.timeAt(event.clientX)); // with Ctrl it is a pinch
    }
  }

  #readOut(clientX) {
    const seconds = this.timeAt(clientX);
    const gap = this.#page.gaps.find(({ start_s, end_s }) => start_s <= seconds && seconds < end_s);
    const words = [clock(seconds, this.span < 300)];
    if (gap) words.push(GAPS[gap.status]);
    else if (this.points) {
      const point = pointAt(this.points, seconds);
      const count = this.points.instruments[point];
      words.push(`blood ${share(this.points.blood_high[point])}`);
      if (count !== null) words.push(`${Math.round(count)} instrument${Math.round(count) === 1 ? "" : "s"}`);
    }
    const readout = Object.assign(this.#root.querySelector(".readout"), { hidden: false, textContent: words.join(" · ") });
    const room = this.#canvas.clientWidth - readout.offsetWidth;
    readout.style.translate = `${clamp(this.placeOf(seconds) * this.#canvas.clientWidth - readout.offsetWidth / 2, 0, room)}px`;
  }
}
