// Zoom and pan: positions the sheet (the frame and its masks) on the stage (the visible area).

const MAX_SCALE = 24;
const MIN_VISIBLE_PX = 80; // screen pixels of the sheet

export class View {
  scale = 1;
  #stage;
  #sheet;
  #size;
  #onMove;
  #x = 0;
  #y = 0;
  #fitted = true;

  constructor(stage, sheet, size, onMove) {
    [this.#stage, this.#sheet, this.#size, this.#onMove] = [stage, sheet, size, onMove];
    new ResizeObserver(() => (this.#fitted ? this.fit() : this.pan(0, 0))).observe(stage);
  }

  get centre() {
    return { x: this.#stage.clientWidth / 2, y: this.#stage.clientHeight / 2 };
  }

  pointerPosition(event) {
    const box = this.#stage.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  }

  toImage({ x, y }) {
    return { x: (x - this.#x) / this.scale, y: (y - this.#y) / this.scale };
  }

  toStage({ x, y }) {
    return { x: x * this.scale + this.#x, y: y * this.scale + this.#y };
  }

  fit() {
    this.scale = this.#fittingScale();
    this.#moveTo(this.centre.x - (this.#size.width * this.scale) / 2, this.centre.y - (this.#size.height * this.scale) / 2);
    this.#fitted = true;
  }

  /** Zooms by a factor, keeping the point `anchor` fixed. */
  zoom(factor, anchor = this.centre) {
    const point = this.toImage(anchor);
    this.scale = Math.max(this.#fittingScale() / 2, Math.min(MAX_SCALE, this.scale * factor));
    this.#moveTo(anchor.x - point.x * this.scale, anchor.y - point.y * this.scale);
  }

  pan(dx, dy) {
    this.#moveTo(this.#x + dx, this.#y + dy);
  }

  #fittingScale() {
    return Math.min(this.#stage.clientWidth / this.#size.width, this.#stage.clientHeight / this.#size.height);
  }

  #moveTo(x, y) {
    const clampOffset = (at, side, room) => Math.max(MIN_VISIBLE_PX - side * this.scale, Math.min(room - MIN_VISIBLE_PX, at));
    this.#x = clampOffset(x, this.#size.width, this.#stage.clientWidth);
    this.#y = clampOffset(y, this.#size.height, this.#stage.clientHeight);
    this.#fitted = false;
    this.#sheet.style.transform = `translate(${this.#x}px, ${this.#y}px) scale(${this.scale})`;
    this.#onMove();
  }
}
