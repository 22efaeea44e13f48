// An episode's descriptors in plain words. docs/results.md defines them.

import { element } from "../dom.js";
import { MISSING, length, share } from "./format.js";

const PATTERNS = {
  burst: ["Came in a burst", "Most of the growth came within about a second."],
  coherent: ["Spread steadily", "It grew and kept its shape."],
  unstable: ["Spread unevenly", "Its outline changed much from frame to frame."],
  static: ["Not seen to spread", "The blood was already there, or it came from out of sight."],
};

const number = (digits, unit = "") => (value) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }).replaceAll(",", "\u00a0") + unit;

const FIGURES = [
  ["max_occupancy", "Peak share of the view", share, "How much of the scope's picture was blood. It is not a volume."],
  ["max_area_px", "Largest area", number(0, "\u00a0px"), "The same in pixels. It grows when the camera moves closer."],
  ["peak_rate_px_s", "Fastest growth", number(0, "\u00a0px/s"), "The steepest rise in area from one frame to the next."],
  ["mean_temporal_iou", "Overlap", number(2), "Near 1, the blood stays in place from frame to frame. Lower, it shifts or flickers."],
  ["mean_change_ratio", "Change", number(2), "By what share its area changes between two frames. Near 0 is steady."],
  ["flow_mean_px", "Flow", number(1, "\u00a0px"), "How far its surface moves between two frames, less the camera's motion. It is not the rate of bleeding."],
  ["flow_p95_px", "Fastest flow", number(1, "\u00a0px"), "The same for the fastest twentieth of its surface."],
  ["direction_consistency", "Direction", number(2), "At 1 it all runs one way, as a stream does. At 0 it runs every way."],
];

function row(name, value, meaning) {
  return element("div", {}, element("dt", {}, name), element("dd", {}, value), element("dd", { class: "muted" }, meaning));
}

/** `model` is the model's finding, if there is one. */
export function figureList(figures, model) {
  const rows = FIGURES.map(([key, name, word, meaning]) => row(name, figures[key] === null ? MISSING : word(figures[key]), meaning));
  const reached = Object.entries(figures.time_to_occupancy_s).filter(([, seconds]) => seconds !== null);
  if (reached.length) {
    const [level, seconds] = reached.toSorted(([one], [other]) => one - other).at(-1); // PostgreSQL keeps no order of keys
    rows.splice(1, 0, row(`Time to ${level * 100}\u00a0% of the view`, length(seconds), "From the start of the episode."));
  }
  if (figures.pattern) rows.unshift(row("Pattern", ...PATTERNS[figures.pattern]));
  if (model?.score != null) rows.unshift(row("Score", number(2)(model.score), "It ranks the episodes, and one is likely from 0.5. It is not a severity."));
  if (model?.nearest_instrument) {
    const { entry, distance_px } = model.nearest_instrument;
    const meaning = `It came from the ${entry}. Being near the source does not make it the cause.`;
    rows.push(row("Nearest instrument", number(0, "\u00a0px")(distance_px), meaning));
  }
  return element("dl", { class: "figures" }, ...rows);
}
