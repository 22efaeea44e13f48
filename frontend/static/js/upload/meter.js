// Shows how far an upload has come, its speed, and the time left.

import { percent, size, timeLeft } from "../words.js";

const WINDOW_MS = 15_000;
const LEAST_MS = 1000;

export class Meter {
  #box;
  #samples = [];

  constructor(box) {
    this.#box = box;
  }

  /** For a time in which no bytes move, which says nothing of the speed. */
  say(state) {
    this.#samples = [];
    this.#write(state, "");
  }

  show(sent, total) {
    const now = performance.now();
    this.#samples.push({ at: now, sent });
    while (now - this.#samples[1]?.at > WINDOW_MS) this.#samples.shift();
    const [first] = this.#samples;
    const speed = now - first.at >= LEAST_MS ? ((sent - first.sent) / (now - first.at)) * 1000 : 0;
    const pace = speed > 0 ? ` · ${size(speed)}/s · ${timeLeft((total - sent) / speed)}` : "";
    this.#box.querySelector("progress").value = sent / (total || 1);
    this.#write("Uploading", `${size(sent)} of ${size(total)}${pace}`);
    document.title = `${percent(sent / (total || 1))} · Uploading · Trocar`;
  }

  #write(state, figures) {
    const heading = this.#box.querySelector("[role=status]");
    if (heading.textContent !== state) heading.textContent = state; // a screen reader reads every change
    this.#box.querySelector(".number").textContent = figures;
  }
}
