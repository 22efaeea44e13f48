// The brush, the eraser and the polygon. They take points on the stage, whatever device those come from.

const CLOSING = 12; // screen pixels around a polygon's first corner

export class Tools {
  cursor = null;
  #editor;
  #stroke = null;
  #corners = [];
  #polygonTool = null; // that set the last corner

  constructor(editor) {
    this.#editor = editor;
  }

  get isOutlining() {
    return this.#corners.length > 0;
  }

  /** The open polygon, for a draft; null if there is none. */
  get outline() {
    return this.isOutlining ? { corners: this.#corners, tool: this.#closingTool, className: this.#editor.className } : null;
  }

  set outline({ corners, tool, className }) {
    this.#corners = corners;
    this.#polygonTool = this.#editor.tool = tool;
    this.#editor.className = className;
    this.showGuides();
  }

  /** Moving the picture with the hand tool must not turn a cut into a fill. */
  get #closingTool() {
    return this.#editor.tool === "hand" ? this.#polygonTool : this.#editor.tool;
  }

  press(at, erasing) {
    const { view, tool, mask } = this.#editor;
    const point = view.toPicture(at);
    if (tool === "brush" || tool === "eraser" || erasing) {
      this.#stroke = { mask, last: point, value: Number(tool !== "eraser" && !erasing) };
    }
    this.move(at);
  }

  move(at) {
    this.cursor = at;
    if (this.#stroke && at) {
      const { mask, last, value } = this.#stroke;
      this.#stroke.last = this.#editor.view.toPicture(at);
      mask.stroke(last, this.#stroke.last, this.#editor.radius, value);
    }
    this.showGuides();
  }

  /** A corner is set on release, so that the first finger of a pinch sets none. */
  release(at) {
    if (this.#stroke) this.#editor.commit();
    else if (this.#editor.tool === "polygon" || this.#editor.tool === "cut") this.#addCorner(at);
    this.#stroke = null;
  }

  dropStroke() {
    if (this.#stroke) this.#editor.history.show();
    this.#stroke = null;
  }

  /** Drops the last corners, or with no count all. */
  dropCorners(count = Infinity) {
    this.#corners.splice(-count);
    this.#editor.saving.keepDraft();
    this.showGuides();
  }

  close() {
    if (this.#corners.length < 3) return;
    this.#editor.mask.polygon(this.#corners, Number(this.#closingTool !== "cut"));
    this.dropCorners();
    this.#editor.commit();
  }

  showGuides() {
    const { guides, view, tool, radius } = this.#editor;
    const set = (selector, attributes) => {
      for (const [name, value] of Object.entries(attributes)) guides.querySelector(selector).setAttribute(name, value);
    };
    const corners = this.#corners.map((corner) => view.toStage(corner));
    const line = corners.length && this.cursor ? [...corners, this.cursor] : corners;
    const reach = tool === "brush" || tool === "eraser" ? radius * view.scale : 3;
    set(".outline", { points: line.map(({ x, y }) => `${x},${y}`).join(" ") });
    set(".first", { cx: corners[0]?.x ?? 0, cy: corners[0]?.y ?? 0, r: corners.length ? CLOSING / 2 : 0 });
    set(".cursor", { cx: this.cursor?.x ?? 0, cy: this.cursor?.y ?? 0, r: this.cursor && tool !== "hand" ? reach : 0 });
    this.#editor.show();
  }

  /** A click on the first corner closes the polygon, and so does a second click on the last. */
  #addCorner(at) {
    const { view } = this.#editor;
    const near = (corner, reach) => {
      const { x, y } = view.toStage(corner);
      return Math.hypot(x - at.x, y - at.y) <= reach;
    };
    const corners = this.#corners;
    if (corners.length >= 3 && (near(corners[0], CLOSING) || near(corners.at(-1), 3))) return this.close();
    corners.push(view.toPicture(at));
    this.#polygonTool = this.#editor.tool;
    this.#editor.saving.keepDraft();
    this.showGuides();
  }
}
