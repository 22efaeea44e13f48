// Zoom and pan: where the sheet, which holds the picture and its masks, lies on the stage.

const MOST_SCALE = 24;
const KEPT_IN_VIEW = 80; // screen pixels of the sheet

export class View {
  scale = 1;
  #stage;
  #sheet;
  #size;
  #moved;
  #x = 0;
  #y = 0;
  #fitted = true;

  constructor(stage, sheet, size, moved) {
    [this.#stage, this.#sheet, this.#size, this.#moved] = [stage, sheet, size, moved];
    new ResizeObserver(() => (this.#fitted ? this.fit() : this.pan(0, 0))).observe(stage);
  }

  get middle() {
    return { x: this.#stage.clientWidth / 2, y: this.#stage.clientHeight / 2 };
  }

  onStage(event) {
    const box = this.#stage.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  }

  toPicture({ x, y }) {
    return { x: (x - this.#x) / this.scale, y: (y - this.#y) / this.scale };
  }

  toStage({ x, y }) {
    return { x: x * this.scale + this.#x, y: y * this.scale + this.#y };
  }

  fit() {
    this.scale = this.#fittingScale();
    this.#place(this.middle.x - (this.#size.width * this.scale) / 2, this.middle.y - (this.#size.height * this.scale) / 2);
    this.#fitted = true;
  }

  /** The point `about` stays where it is. */
  zoom(factor, about = this.middle) {
    const held = this.toPicture(about);
    this.scale = Math.max(this.#fittingScale() / 2, Math.min(MOST_SCALE, this.scale * factor));
    this.#place(about.x - held.x * this.scale, about.y - held.y * this.scale);
  }

  pan(across, down) {
    this.#place(this.#x + across, this.#y + down);
  }

  #fittingScale() {
    return Math.min(this.#stage.clientWidth / this.#size.width, this.#stage.clientHeight / this.#size.height);
  }

  #place(x, y) {
    const kept = (at, side, room) => Math.max(KEPT_IN_VIEW - side * this.scale, Math.min(room - KEPT_IN_VIEW, at));
    this.#x = kept(x, this.#size.width, this.#stage.clientWidth);
    this.#y = kept(y, this.#size.height, this.#stage.clientHeight);
    this.#fitted = false;
    this.#sheet.style.transform = `translate(${this.#x}px, ${this.#y}px) scale(${this.scale})`;
    this.#moved();
  }
}
