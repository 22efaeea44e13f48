// The brush, eraser and polygon tools. They take points in stage coordinates, from any input device.

const CLOSE_RADIUS_PX = 12; // screen pixels around a polygon's first corner

export class Tools {
  cursor = null;
  #editor;
  #stroke = null;
  #corners = [];
  #polygonTool = null; // the tool that added the last corner

  constructor(editor) {
    this.#editor = editor;
  }

  get hasOpenPolygon() {
    return this.#corners.length > 0;
  }

  /** The open polygon, for a draft; null if there is none. */
  get outline() {
    return this.hasOpenPolygon ? { corners: this.#corners, tool: this.#closingTool, className: this.#editor.className } : null;
  }

  set outline({ corners, tool, className }) {
    this.#corners = corners;
    this.#polygonTool = this.#editor.tool = tool;
    this.#editor.className = className;
    this.drawGuides();
  }

  /** The tool that decides whether the polygon fills or cuts. Panning with the hand tool must not change this. */
  get #closingTool() {
    return this.#editor.tool === "hand" ? this.#polygonTool : this.#editor.tool;
  }

  press(at, erasing) {
    const { view, tool, mask } = this.#editor;
    const point = view.toImage(at);
    if (tool === "brush" || tool === "eraser" || erasing) {
      this.#stroke = { mask, last: point, value: Number(tool !== "eraser" && !erasing) };
    }
    this.move(at);
  }

  move(at) {
    this.cursor = at;
    if (this.#stroke && at) {
      const { mask, last, value } = this.#stroke;
      this.#stroke.last = this.#editor.view.toImage(at);
      mask.stroke(last, this.#stroke.last, this.#editor.radius, value);
    }
    this.drawGuides();
  }

  /** Ends a stroke or adds a corner. Corners wait for the release, so that the first finger of a pinch adds none. */
  release(at) {
    if (this.#stroke) this.#editor.commit();
    else if (this.#editor.tool === "polygon" || this.#editor.tool === "cut") this.#addCorner(at);
    this.#stroke = null;
  }

  cancelStroke() {
    if (this.#stroke) this.#editor.history.restore();
    this.#stroke = null;
  }

  /** Removes the open polygon's last `count` corners, or all of them. */
  removeCorners(count = Infinity) {
    this.#corners.splice(-count);
    this.#editor.saver.saveDraft();
    this.drawGuides();
  }

  closePolygon() {
    if (this.#corners.length < 3) return;
    this.#editor.mask.polygon(this.#corners, Number(this.#closingTool !== "cut"));
    this.removeCorners();
    this.#editor.commit();
  }

  drawGuides() {
    const { guides, view, tool, radius } = this.#editor;
    const set = (selector, attributes) => {
      for (const [name, value] of Object.entries(attributes)) guides.querySelector(selector).setAttribute(name, value);
    };
    const corners = this.#corners.map((corner) => view.toStage(corner));
    const line = corners.length && this.cursor ? [...corners, this.cursor] : corners;
    const distance = tool === "brush" || tool === "eraser" ? radius * view.scale : 3;
    set(".outline", { points: line.map(({ x, y }) => `${x},${y}`).join(" ") });
    set(".first", { cx: corners[0]?.x ?? 0, cy: corners[0]?.y ?? 0, r: corners.length ? CLOSE_RADIUS_PX / 2 : 0 });
    set(".cursor", { cx: this.cursor?.x ?? 0, cy: this.cursor?.y ?? 0, r: this.cursor && tool !== "hand" ? distance : 0 });
    this.#editor.show();
  }

  /** Adds a corner, or closes the polygon if the click is on its first or last corner. */
  #addCorner(at) {
    const { view } = this.#editor;
    const near = (corner, distance) => {
      const { x, y } = view.toStage(corner);
      return Math.hypot(x - at.x, y - at.y) <= distance;
    };
    const corners = this.#corners;
    if (corners.length >= 3 && (near(corners[0], CLOSE_RADIUS_PX) || near(corners.at(-1), 3))) return this.closePolygon();
    corners.push(view.toImage(at));
    this.#polygonTool = this.#editor.tool;
    this.#editor.saver.saveDraft();
    this.drawGuides();
  }
}
