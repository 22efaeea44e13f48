// Outlines boxes over the video, and lets the user draw one. Coordinates are the recording's displayed pixels.

import { clamp } from "../format.js";

const SVG = "http://www.w3.org/2000/svg";
const MIN_SIDE = 4;
const KEY_STEPS = 50; // across the frame
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HELP = "Drag over the area to hide. Arrow keys move the box, and with Shift resize it.";

export class BoxLayer {
  box = null;
  #svg = document.createElementNS(SVG, "svg");
  #size;
  #others = [];
  #corner = null;

  /** The SVG's view box is scaled and centred like the video, so the browser can convert the coordinates. */
  constructor(screen, size) {
    this.#size = size;
    const svg = Object.assign(screen.appendChild(this.#svg), { id: "boxes", role: "application", ariaLabel: HELP });
    svg.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    svg.onpointerdown = (event) => {
      svg.setPointerCapture(event.pointerId);
      this.#corner = this.#toFramePoint(event);
    };
    svg.onpointermove = (event) => svg.hasPointerCapture(event.pointerId) && this.#dragTo(this.#toFramePoint(event));
    svg.addEventListener("keydown", (event) => this.#handleArrowKey(event));
    this.stop();
  }

  start() {
    this.#svg.classList.add("drawing");
    Object.assign(this.#svg, { tabIndex: 0, ariaHidden: null }).focus();
  }

  stop() {
    this.box = null;
    this.#svg.classList.remove("drawing");
    this.#svg.removeAttribute("tabindex");
    this.#svg.ariaHidden = "true";
    this.#paint();
  }

  /** Outlines these boxes, in addition to the one that is being drawn. */
  outline(boxes) {
    this.#others = boxes;
    this.#paint();
  }

  #toFramePoint({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.#svg.getScreenCTM().inverse());
    return [x, y].map((value, axis) => clamp(Math.round(value), 0, this.#size[axis]));
  }

  #dragTo([x, y]) {
    const [fromX, fromY] = this.#corner;
    const box = { left: Math.min(x, fromX), top: Math.min(y, fromY), width: Math.abs(x - fromX), height: Math.abs(y - fromY) };
    if (Math.min(box.width, box.height) >= MIN_SIDE) this.box = box;
    this.#paint();
  }

  #handleArrowKey(event) {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    event.stopPropagation(); // arrow keys otherwise move the playhead
    const [frameWidth, frameHeight] = this.#size;
    const [dx, dy] = ARROWS[event.key].map((sign) => sign * Math.ceil(frameWidth / KEY_STEPS));
    let { left, top, width, height } = this.box ?? { left: 0, top: 0, width: frameWidth >> 2, height: frameHeight >> 3 };
    if (event.shiftKey) [width, height] = [clamp(width + dx, MIN_SIDE, frameWidth - left), clamp(height + dy, MIN_SIDE, frameHeight - top)];
    else [left, top] = [clamp(left + dx, 0, frameWidth - width), clamp(top + dy, 0, frameHeight - height)];
    this.box = { left, top, width, height };
    this.#paint();
  }

  #paint() {
    const rects = [...this.#others, this.box].filter(Boolean).map(({ left: x, top: y, width, height }) => {
      const rect = document.createElementNS(SVG, "rect");
      for (const attribute of Object.entries({ x, y, width, height })) rect.setAttribute(...attribute);
      return rect;
    });
    this.#svg.replaceChildren(...rects);
  }
}
