// Shows an upload's progress, speed and remaining time.

import { formatPercent, formatSize, formatTimeLeft } from "../format.js";

const WINDOW_MS = 15_000;
const MIN_WINDOW_MS = 1000;

export class ProgressMeter {
  #box;
  #samples = [];

  constructor(box) {
    this.#box = box;
  }

  /** Shows a status while no bytes are being sent, and resets the speed estimate. */
  showStatus(state) {
    this.#samples = [];
    this.#write(state, "");
  }

  show(sent, total) {
    const now = performance.now();
    this.#samples.push({ at: now, sent });
    while (now - this.#samples[1]?.at > WINDOW_MS) this.#samples.shift();
    const [first] = this.#samples;
    const speed = now - first.at >= MIN_WINDOW_MS ? ((sent - first.sent) / (now - first.at)) * 1000 : 0;
    const estimate = speed > 0 ? ` · ${formatSize(speed)}/s · ${formatTimeLeft((total - sent) / speed)}` : "";
    this.#box.querySelector("progress").value = sent / (total || 1);
    this.#write("Uploading", `${formatSize(sent)} of ${formatSize(total)}${estimate}`);
    document.title = `${formatPercent(sent / (total || 1))} · Uploading · Trocar`;
  }

  #write(state, details) {
    const heading = this.#box.querySelector("[role=status]");
    if (heading.textContent !== state) heading.textContent = state; // a screen reader reads every change
    this.#box.querySelector(".number").textContent = details;
  }
}
