// One class's mask, with a byte per pixel. Shapes are rasterized here, because a canvas would antialias their edges.

const FILL_ALPHA = 70;
const OUTLINE_ALPHA = 255;

export class Mask {
  #context;
  #image;

  constructor(canvas) {
    ({ width: this.width, height: this.height } = canvas);
    this.pixels = new Uint8Array(this.width * this.height);
    this.#context = canvas.getContext("2d");
    this.#context.fillStyle = getComputedStyle(canvas).color;
    this.#context.fillRect(0, 0, this.width, this.height);
    this.#image = this.#context.getImageData(0, 0, this.width, this.height);
    this.#render();
  }

  /** Sets the pixels of a line with round ends to `value`. */
  stroke(from, to, radius, value) {
    const box = this.#boundingBox([from, to], radius);
    const [dx, dy] = [to.x - from.x, to.y - from.y];
    const lengthSquared = dx * dx + dy * dy || 1;
    for (let y = box.top; y < box.bottom; y++) {
      for (let x = box.left; x < box.right; x++) {
        const [px, py] = [x + 0.5 - from.x, y + 0.5 - from.y];
        const along = Math.max(0, Math.min(1, (px * dx + py * dy) / lengthSquared));
        if ((px - along * dx) ** 2 + (py - along * dy) ** 2 <= radius * radius) this.pixels[y * this.width + x] = value;
      }
    }
    this.#render(box);
  }

  /** Sets the pixels whose centres are inside the polygon to `value`. */
  polygon(corners, value) {
    const box = this.#boundingBox(corners, 0);
    const column = (x) => Math.max(0, Math.min(this.width, Math.round(x)));
    for (let y = box.top; y < box.bottom; y++) {
      const crossings = corners
        .flatMap((a, index) => {
          const b = corners.at(index - 1);
          return a.y <= y + 0.5 === b.y <= y + 0.5 ? [] : a.x + ((y + 0.5 - a.y) / (b.y - a.y)) * (b.x - a.x);
        })
        .sort((a, b) => a - b);
      for (let n = 0; n < crossings.length; n += 2) {
        this.pixels.fill(value, y * this.width + column(crossings[n]), y * this.width + column(crossings[n + 1]));
      }
    }
    this.#render(box);
  }

  /** The mask in run-length form: the indices at which pixels turn on or off. Small enough to keep for every undo step. */
  get runs() {
    const runs = [];
    for (let at = this.pixels.indexOf(1); at >= 0; at = this.pixels.indexOf(1 - (runs.length % 2), at)) runs.push(at);
    return runs;
  }

  set runs(runs) {
    this.pixels.fill(0);
    for (let n = 0; n < runs.length; n += 2) this.pixels.fill(1, runs[n], runs[n + 1]);
    this.#render();
  }

  async load(url) {
    const image = Object.assign(new Image(), { src: new URL(url).pathname }); // behind a proxy, the URL's host may differ
    await image.decode();
    const context = new OffscreenCanvas(this.width, this.height).getContext("2d");
    context.drawImage(image, 0, 0);
    const { data } = context.getImageData(0, 0, this.width, this.height);
    for (let at = 0; at < this.pixels.length; at++) this.pixels[at] = data[4 * at] >> 7;
    this.#render();
  }

  png() {
    const image = new ImageData(this.width, this.height);
    this.pixels.forEach((on, at) => {
      image.data[4 * at] = 255 * on;
      image.data[4 * at + 3] = 255;
    });
    const canvas = new OffscreenCanvas(this.width, this.height);
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas.convertToBlob();
  }

  /** Returns the points' bounding box, with a margin for neighbouring pixels whose outline changes. */
  #boundingBox(points, radius) {
    const [xs, ys] = [points.map((point) => point.x), points.map((point) => point.y)];
    return {
      left: Math.max(0, Math.floor(Math.min(...xs) - radius - 2)),
      top: Math.max(0, Math.floor(Math.min(...ys) - radius - 2)),
      right: Math.min(this.width, Math.ceil(Math.max(...xs) + radius + 2)),
      bottom: Math.min(this.height, Math.ceil(Math.max(...ys) + radius + 2)),
    };
  }

  #render({ left, top, right, bottom } = { left: 0, top: 0, right: this.width, bottom: this.height }) {
    const { pixels, width } = this;
    const { data } = this.#image;
    for (let y = top; y < bottom; y++) {
      for (let at = y * width + left; at < y * width + right; at++) {
        const isInterior = pixels[at - 1] && pixels[at + 1] && pixels[at - width] && pixels[at + width];
        data[4 * at + 3] = pixels[at] && (isInterior ? FILL_ALPHA : OUTLINE_ALPHA);
      }
    }
    this.#context.putImageData(this.#image, 0, 0, left, top, right - left, bottom - top);
  }
}
