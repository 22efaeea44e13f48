// Draws the timeline for a window of time. The work is bounded by the points of the data, not by the case's length.

import { GAP_LABELS, formatClock, formatShare } from "../format.js";
import { isPossible } from "./review.js";

/** The top and height of each lane. review.css positions the labels to match. */
export const LANES = { axis: [0, 20], blood: [20, 56], episodes: [82, 20], sightings: [106, 12], instruments: [122, 12], whole: [142, 8] };
const TICKS_S = [0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];
const MIN_TICK_GAP_PX = 72;
const AXIS_MAXIMA = [0.05, 0.1, 0.2, 0.3, 0.5, 1]; // never under 5 %, so that specks do not look like a bleed
const COLOURS = ["card", "sunken", "line", "edge", "text", "muted", "accent", "blood", "blood-wash", "stain", "sighting", "info"];

/** Returns the index of the last data point at or before a time. */
export function pointIndexAt({ time_s }, seconds) {
  let [low, high] = [0, time_s.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (time_s[middle] <= seconds) low = middle;
    else high = middle;
  }
  return low;
}

export function paint(canvas, scene) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const size = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const ctx = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  ctx.reset();
  ctx.scale(devicePixelRatio, devicePixelRatio);
  ctx.font = `11px ${style.fontFamily}`;
  ctx.textBaseline = "middle";
  const colour = Object.fromEntries(COLOURS.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  const x = (seconds) => ((seconds - scene.start) / scene.span) * width;
  const surface = { ctx, colour, width, x, ...scene };

  for (const lane of ["blood", "episodes", "sightings", "instruments"]) drawBox(surface, 0, width, LANES[lane], "sunken");
  drawAxis(surface);
  const axisMax = scene.points && drawCurves(surface);
  drawGaps(surface);
  for (const sighting of scene.sightings) drawBar(surface, sighting, LANES.sightings, "sighting");
  drawEpisodes(surface);
  if (axisMax) drawText(surface, formatShare(axisMax).replace(".0", ""), 5, LANES.blood[0] + 9, "muted");
  if (scene.span < scene.duration) drawOverview(surface);
}

function drawBox({ ctx, colour }, left, right, [top, height], fill, edge) {
  ctx.beginPath();
  ctx.roundRect(left, top, right - left, height, Math.min(3, (right - left) / 2));
  ctx.fillStyle = colour[fill];
  ctx.fill();
  if (!edge) return;
  ctx.strokeStyle = colour[edge];
  ctx.stroke();
}

/** Draws a time range, at least wide enough to see and click. Returns its visible ends, or null if it is out of view. */
function drawBar(surface, { start_s, end_s }, lane, fill, edge) {
  const left = Math.max(surface.x(start_s), -8);
  const right = Math.min(Math.max(surface.x(end_s), surface.x(start_s) + 3), surface.width + 8);
  if (right < 0 || left > surface.width) return null;
  drawBox(surface, left, right, lane, fill, edge);
  return [Math.max(left, 0), Math.min(right, surface.width)];
}

function drawText({ ctx, colour }, text, x, y, fill, align = "left") {
  Object.assign(ctx, { fillStyle: colour[fill], textAlign: align });
  ctx.fillText(text, x, y);
}

function drawAxis(surface) {
  const { ctx, start, span, width, x } = surface;
  const step = TICKS_S.find((seconds) => (seconds / span) * width >= MIN_TICK_GAP_PX) ?? span;
  for (let tick = Math.ceil(start / step); tick * step < start + span; tick++) {
    const [left, text] = [Math.round(x(tick * step)), formatClock(tick * step, step < 1)];
    ctx.fillStyle = surface.colour.line;
    ctx.fillRect(left, 4, 1, LANES.blood[0] + LANES.blood[1] - 4);
    if (left + 4 + ctx.measureText(text).width < width) drawText(surface, text, left + 4, 10, "muted");
  }
}

/** Aggregates the data points by pixel column. A value is -1 where nothing was measured. */
function aggregateColumns({ points, start, span, duration, x }) {
  const columns = [];
  const last = Math.min(pointIndexAt(points, start + span) + 1, points.time_s.length - 1);
  for (let point = pointIndexAt(points, start); point <= last; point++) {
    const left = Math.floor(x(points.time_s[point]));
    if (columns.at(-1)?.left !== left) columns.push({ left, low: -1, high: -1, count: -1 });
    const [column, low] = [columns.at(-1), points.blood_low[point]];
    if (low !== null) column.low = column.low < 0 ? low : Math.min(column.low, low);
    column.high = Math.max(column.high, points.blood_high[point] ?? -1);
    column.count = Math.max(column.count, points.instruments[point] ?? -1);
  }
  if (last === points.time_s.length - 1) columns.push({ ...columns.at(-1), left: x(duration) });
  return columns;
}

/** Fills the area under a series, and returns its outline. Both have gaps where nothing was measured. */
function drawArea({ ctx, colour }, columns, series, max, [top, height], fill) {
  const [under, edge, bottom] = [new Path2D(), new Path2D(), top + height];
  columns.forEach((column, index) => {
    if (column[series] < 0) return;
    const y = bottom - (Math.min(column[series], max) / max) * (height - 1);
    if (!(columns[index - 1]?.[series] >= 0)) {
      under.moveTo(column.left, bottom);
      edge.moveTo(column.left, y);
    }
    under.lineTo(column.left, y);
    edge.lineTo(column.left, y);
    if (!(columns[index + 1]?.[series] >= 0)) under.lineTo(column.left, bottom);
  });
  ctx.fillStyle = colour[fill];
  ctx.fill(under);
  return edge;
}

/** Draws the blood and instrument curves, and returns the maximum of the blood axis. */
function drawCurves(surface) {
  const { ctx } = surface;
  const columns = aggregateColumns(surface);
  const highest = (series) => Math.max(...columns.map((column) => column[series]));
  const max = highest("high");
  const axisMax = AXIS_MAXIMA.find((top) => max <= top) ?? 1;
  ctx.globalAlpha = 0.55; // each column's minimum is drawn over its maximum, so flicker shows as a pale band
  const edge = drawArea(surface, columns, "high", axisMax, LANES.blood, "stain");
  drawArea(surface, columns, "low", axisMax, LANES.blood, "stain");
  drawArea(surface, columns, "count", Math.max(2, highest("count")), LANES.instruments, "info");
  Object.assign(ctx, { globalAlpha: 1, strokeStyle: surface.colour.blood, lineJoin: "round" });
  ctx.stroke(edge);
  return max >= 0 && axisMax;
}

function hatchPattern({ ctx, colour }) {
  const tile = new OffscreenCanvas(7, 7).getContext("2d");
  Object.assign(tile, { fillStyle: colour.line, strokeStyle: colour.edge, lineWidth: 0.6 });
  tile.fillRect(0, 0, 7, 7);
  tile.stroke(new Path2D("M0 7 7 0"));
  return ctx.createPattern(tile.canvas, "repeat");
}

function drawGaps(surface) {
  const { ctx } = surface;
  const hatching = hatchPattern(surface);
  const [top, bottom] = [LANES.blood[0], LANES.instruments[0] + LANES.instruments[1]];
  for (const gap of surface.gaps) {
    const [left, right] = [Math.max(0, surface.x(gap.start_s)), Math.min(surface.width, surface.x(gap.end_s))];
    if (right <= left) continue;
    ctx.fillStyle = hatching;
    ctx.fillRect(left, top, Math.max(1, right - left), bottom - top);
    if (right - left < 120) continue;
    const [x, y] = [(left + right) / 2, top + LANES.blood[1] / 2];
    drawBox(surface, x - 54, x + 54, [y - 10, 20], "card");
    drawText(surface, GAP_LABELS[gap.status], x, y, "text", "center");
  }
}

/** Returns the colours of an episode's fill, edge and label. */
function episodeColours(entry) {
  if (entry.verdict === "confirmed") return ["blood", "blood", "card"];
  if (entry.counts) return ["stain", "blood", "text"];
  return isPossible(entry) ? ["blood-wash", "blood", "blood"] : ["card", "edge", "muted"];
}

function drawEpisodes(surface) {
  const { ctx, entries, selected } = surface;
  const [top, height] = LANES.episodes;
  const inset = [top + 0.5, height - 1];
  for (const entry of entries.toSorted((one, other) => one.counts - other.counts)) {
    const colours = episodeColours(entry);
    if (entry.model) drawBar(surface, entry.model, [top + height / 2 - 1, 2], "edge"); // the model's times, visible after a trim
    ctx.setLineDash(entry.counts ? [] : [3, 2]);
    const ends = drawBar(surface, entry, inset, colours[0], colours[1]);
    ctx.setLineDash([]);
    if (!ends) continue;
    const [left, right] = ends;
    if (right - left > ctx.measureText(entry.label).width + 8) drawText(surface, entry.label, left + 4, top + height / 2 + 0.5, colours[2]);
    if (entry === selected) {
      Object.assign(ctx, { strokeStyle: surface.colour.accent, lineWidth: 2 });
      ctx.beginPath();
      ctx.roundRect(left - 2.5, top - 2, right - left + 5, height + 4, 5);
      ctx.stroke();
      ctx.lineWidth = 1;
    }
  }
}

/** Draws the overview lane, which shows the visible window within the whole case. */
function drawOverview(surface) {
  const all = { ...surface, x: (seconds) => (seconds / surface.duration) * surface.width };
  const [top, height] = LANES.whole;
  drawBox(all, 0, surface.width, [top + 2, height - 4], "line");
  for (const entry of surface.entries.filter(({ counts }) => counts)) drawBar(all, entry, [top + 2, height - 4], "blood");
  surface.ctx.globalAlpha = 0.75;
  drawBar(all, { start_s: surface.start, end_s: surface.start + surface.span }, LANES.whole, "accent");
}
