// Draws the timeline for a window of time. The work is bounded by the points of the data, not by the case's length.

import { GAPS, clock, share } from "./format.js";
import { isPossible } from "./review.js";

/** The top and height of each lane. review.css sets their names beside them. */
export const LANES = { axis: [0, 20], blood: [20, 56], episodes: [82, 20], sightings: [106, 12], instruments: [122, 12], whole: [142, 8] };
const TICKS_S = [0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];
const TICK_ROOM = 72;
const CEILINGS = [0.05, 0.1, 0.2, 0.3, 0.5, 1]; // never under 5 %, so that specks do not look like a bleed
const COLOURS = ["card", "sunken", "line", "edge", "text", "muted", "accent", "blood", "blood-wash", "stain", "sighting", "info"];

/** The last point that is not after a moment. */
export function pointAt({ time_s }, seconds) {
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
  const pen = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${style.fontFamily}`;
  pen.textBaseline = "middle";
  const colour = Object.fromEntries(COLOURS.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  const x = (seconds) => ((seconds - scene.start) / scene.span) * width;
  const sheet = { pen, colour, width, x, ...scene };

  for (const lane of ["blood", "episodes", "sightings", "instruments"]) box(sheet, 0, width, LANES[lane], "sunken");
  axis(sheet);
  const ceiling = scene.points && curves(sheet);
  gaps(sheet);
  for (const sighting of scene.sightings) bar(sheet, sighting, LANES.sightings, "sighting");
  episodes(sheet);
  if (ceiling) write(sheet, share(ceiling).replace(".0", ""), 5, LANES.blood[0] + 9, "muted");
  if (scene.span < scene.duration) whole(sheet);
}

function box({ pen, colour }, left, right, [top, height], fill, edge) {
  pen.beginPath();
  pen.roundRect(left, top, right - left, height, Math.min(3, (right - left) / 2));
  pen.fillStyle = colour[fill];
  pen.fill();
  if (!edge) return;
  pen.strokeStyle = colour[edge];
  pen.stroke();
}

/** A stretch of time, wide enough to see and to hit. Gives its ends if it is in view. */
function bar(sheet, { start_s, end_s }, lane, fill, edge) {
  const left = Math.max(sheet.x(start_s), -8);
  const right = Math.min(Math.max(sheet.x(end_s), sheet.x(start_s) + 3), sheet.width + 8);
  if (right < 0 || left > sheet.width) return null;
  box(sheet, left, right, lane, fill, edge);
  return [Math.max(left, 0), Math.min(right, sheet.width)];
}

function write({ pen, colour }, text, x, y, fill, align = "left") {
  Object.assign(pen, { fillStyle: colour[fill], textAlign: align });
  pen.fillText(text, x, y);
}

function axis(sheet) {
  const { pen, start, span, width, x } = sheet;
  const step = TICKS_S.find((seconds) => (seconds / span) * width >= TICK_ROOM) ?? span;
  for (let tick = Math.ceil(start / step); tick * step < start + span; tick++) {
    const [left, text] = [Math.round(x(tick * step)), clock(tick * step, step < 1)];
    pen.fillStyle = sheet.colour.line;
    pen.fillRect(left, 4, 1, LANES.blood[0] + LANES.blood[1] - 4);
    if (left + 4 + pen.measureText(text).width < width) write(sheet, text, left + 4, 10, "muted");
  }
}

/** One entry for each column of pixels that holds a point. Its figures are -1 where none was measured. */
function columns({ points, start, span, duration, x }) {
  const found = [];
  const last = Math.min(pointAt(points, start + span) + 1, points.time_s.length - 1);
  for (let point = pointAt(points, start); point <= last; point++) {
    const left = Math.floor(x(points.time_s[point]));
    if (found.at(-1)?.left !== left) found.push({ left, low: -1, high: -1, count: -1 });
    const [column, low] = [found.at(-1), points.blood_low[point]];
    if (low !== null) column.low = column.low < 0 ? low : Math.min(column.low, low);
    column.high = Math.max(column.high, points.blood_high[point] ?? -1);
    column.count = Math.max(column.count, points.instruments[point] ?? -1);
  }
  if (last === points.time_s.length - 1) found.push({ ...found.at(-1), left: x(duration) });
  return found;
}

/** Fills under a figure, and gives its upper edge. Both break where it was not measured. */
function area({ pen, colour }, found, figure, most, [top, height], fill) {
  const [under, edge, bottom] = [new Path2D(), new Path2D(), top + height];
  found.forEach((column, place) => {
    if (column[figure] < 0) return;
    const y = bottom - (Math.min(column[figure], most) / most) * (height - 1);
    if (!(found[place - 1]?.[figure] >= 0)) {
      under.moveTo(column.left, bottom);
      edge.moveTo(column.left, y);
    }
    under.lineTo(column.left, y);
    edge.lineTo(column.left, y);
    if (!(found[place + 1]?.[figure] >= 0)) under.lineTo(column.left, bottom);
  });
  pen.fillStyle = colour[fill];
  pen.fill(under);
  return edge;
}

/** Gives the share at the top of the blood's lane. */
function curves(sheet) {
  const { pen } = sheet;
  const found = columns(sheet);
  const highest = (figure) => Math.max(...found.map((column) => column[figure]));
  const most = highest("high");
  const ceiling = CEILINGS.find((top) => most <= top) ?? 1;
  pen.globalAlpha = 0.55; // the least in each column is drawn over the greatest, so flicker shows as a pale band
  const edge = area(sheet, found, "high", ceiling, LANES.blood, "stain");
  area(sheet, found, "low", ceiling, LANES.blood, "stain");
  area(sheet, found, "count", Math.max(2, highest("count")), LANES.instruments, "info");
  Object.assign(pen, { globalAlpha: 1, strokeStyle: sheet.colour.blood, lineJoin: "round" });
  pen.stroke(edge);
  return most >= 0 && ceiling;
}

function hatch({ pen, colour }) {
  const tile = new OffscreenCanvas(7, 7).getContext("2d");
  Object.assign(tile, { fillStyle: colour.line, strokeStyle: colour.edge, lineWidth: 0.6 });
  tile.fillRect(0, 0, 7, 7);
  tile.stroke(new Path2D("M0 7 7 0"));
  return pen.createPattern(tile.canvas, "repeat");
}

function gaps(sheet) {
  const { pen } = sheet;
  const hatching = hatch(sheet);
  const [top, bottom] = [LANES.blood[0], LANES.instruments[0] + LANES.instruments[1]];
  for (const gap of sheet.gaps) {
    const [left, right] = [Math.max(0, sheet.x(gap.start_s)), Math.min(sheet.width, sheet.x(gap.end_s))];
    if (right <= left) continue;
    pen.fillStyle = hatching;
    pen.fillRect(left, top, Math.max(1, right - left), bottom - top);
    if (right - left < 120) continue;
    const [x, y] = [(left + right) / 2, top + LANES.blood[1] / 2];
    box(sheet, x - 54, x + 54, [y - 10, 20], "card");
    write(sheet, GAPS[gap.status], x, y, "text", "center");
  }
}

/** Returns the colours of an episode's fill, edge and label. */
function looksOf(entry) {
  if (entry.verdict === "confirmed") return ["blood", "blood", "card"];
  if (entry.counts) return ["stain", "blood", "text"];
  return isPossible(entry) ? ["blood-wash", "blood", "blood"] : ["card", "edge", "muted"];
}

function episodes(sheet) {
  const { pen, entries, selected } = sheet;
  const [top, height] = LANES.episodes;
  const inset = [top + 0.5, height - 1];
  for (const entry of entries.toSorted((one, other) => one.counts - other.counts)) {
    const looks = looksOf(entry);
    if (entry.model) bar(sheet, entry.model, [top + height / 2 - 1, 2], "edge"); // shows beside a trim
    pen.setLineDash(entry.counts ? [] : [3, 2]);
    const ends = bar(sheet, entry, inset, looks[0], looks[1]);
    pen.setLineDash([]);
    if (!ends) continue;
    const [left, right] = ends;
    if (right - left > pen.measureText(entry.label).width + 8) write(sheet, entry.label, left + 4, top + height / 2 + 0.5, looks[2]);
    if (entry === selected) {
      Object.assign(pen, { strokeStyle: sheet.colour.accent, lineWidth: 2 });
      pen.beginPath();
      pen.roundRect(left - 2.5, top - 2, right - left + 5, height + 4, 5);
      pen.stroke();
      pen.lineWidth = 1;
    }
  }
}

/** Where the window lies in the whole case. */
function whole(sheet) {
  const all = { ...sheet, x: (seconds) => (seconds / sheet.duration) * sheet.width };
  const [top, height] = LANES.whole;
  box(all, 0, sheet.width, [top + 2, height - 4], "line");
  for (const entry of sheet.entries.filter(({ counts }) => counts)) bar(all, entry, [top + 2, height - 4], "blood");
  sheet.pen.globalAlpha = 0.75;
  bar(all, { start_s: sheet.start, end_s: sheet.start + sheet.span }, LANES.whole, "accent");
}
