// An episode's descriptors in plain words. docs/results.md defines them.

import { element } from "../dom.js";
import { MISSING, formatDuration, formatShare } from "../format.js";

const PATTERNS = {
  burst: ["Came in a burst", "Most of the growth came within about a second."],
  coherent: ["Spread steadily", "It grew and kept its shape."],
  unstable: ["Spread unevenly", "Its outline changed a lot from frame to frame."],
  static: ["Not seen to spread", "The blood was already there, or it came from out of sight."],
};

const numberFormatter = (digits, unit = "") => (value) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }).replaceAll(",", "\u00a0") + unit;

const FIGURES = [
  ["max_occupancy", "Peak share of the view", formatShare, "How much of the scope's picture was blood. It is not a volume."],
  ["max_area_px", "Largest area", numberFormatter(0, "\u00a0px"), "The same in pixels. It grows when the camera moves closer."],
  ["peak_rate_px_s", "Fastest growth", numberFormatter(0, "\u00a0px/s"), "The steepest rise in area from one frame to the next."],
  ["mean_temporal_iou", "Overlap", numberFormatter(2), "Near 1, the blood stays in place from frame to frame. A lower value means that it shifts or flickers."],
  ["mean_change_ratio", "Change", numberFormatter(2), "How much its area changes between two frames, as a fraction. Near 0 is steady."],
  ["flow_mean_px", "Flow", numberFormatter(1, "\u00a0px"), "How far its surface moves between two frames, after removing the camera's motion. It is not the rate of bleeding."],
  ["flow_p95_px", "Fastest flow", numberFormatter(1, "\u00a0px"), "The same for the fastest 5\u00a0% of its surface."],
  ["direction_consistency", "Direction", numberFormatter(2), "At 1 it all runs one way, as a stream does. At 0 it runs in all directions."],
];

function row(name, value, meaning) {
  return element("div", {}, element("dt", {}, name), element("dd", {}, value), element("dd", { class: "muted" }, meaning));
}

/** Renders an episode's figures with their explanations. `model` is the model's finding, if there is one. */
export function figureList(figures, model) {
  const rows = FIGURES.map(([key, name, format, meaning]) => row(name, figures[key] === null ? MISSING : format(figures[key]), meaning));
  const reached = Object.entries(figures.time_to_occupancy_s).filter(([, seconds]) => seconds !== null);
  if (reached.length) {
    const [level, seconds] = reached.toSorted(([one], [other]) => one - other).at(-1); // PostgreSQL keeps no order of keys
    rows.splice(1, 0, row(`Time to ${level * 100}\u00a0% of the view`, formatDuration(seconds), "From the start of the episode."));
  }
  if (figures.pattern) rows.unshift(row("Pattern", ...PATTERNS[figures.pattern]));
  if (model?.score != null) rows.unshift(row("Score", numberFormatter(2)(model.score), "Used to rank episodes: 0.5 or more counts as likely. It does not measure severity."));
  if (model?.nearest_instrument) {
    const { entry, distance_px } = model.nearest_instrument;
    const meaning = `It came from the ${entry}. Being near the source does not make it the cause.`;
    rows.push(row("Nearest instrument", numberFormatter(0, "\u00a0px")(distance_px), meaning));
  }
  return element("dl", { class: "figures" }, ...rows);
}
